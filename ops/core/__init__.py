"""What every operator is built on: the Tensor, the declaration of an operator, broadcasting and common checks."""
