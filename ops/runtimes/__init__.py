"""Quantization and concatenation as other runtimes define them."""
