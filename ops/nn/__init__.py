"""Linear algebra, activations, convolution and normalization."""
