"""The operators that move, pick and reshape elements."""
