"""The integers of kernels: formats as types, and the primitives in 64 and in 128 bits."""
