"""Compiling a user's function of numbers as it stands. Start at `kernel.py`."""
