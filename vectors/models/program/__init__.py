"""A model as a whole Cairo program: its `main`, its package, and its inputs as cases."""
