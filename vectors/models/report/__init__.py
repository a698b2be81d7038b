"""A report on a model: measuring it against the float model, and showing the figures."""
