"""Elementwise functions, comparisons, reductions and windows."""
