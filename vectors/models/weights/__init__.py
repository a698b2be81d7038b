"""Tensors in Cairo source: reading them, and writing them."""
