"""A model as a whole Cairo program: its source, its package, and its runs as cases."""
