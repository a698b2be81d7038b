"""Everything that needs Numba. Nothing imports this package until a kernel is worth loading."""
