"""A model's inputs: reading them from files, and fitting them to its shapes."""
