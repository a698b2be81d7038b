"""The kernels that are written in vector instructions: joins, tables of bytes and matrix products."""
