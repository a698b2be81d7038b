"""What every operator is built on: the Tensor, the kinds of parameters, broadcasting and common checks."""
