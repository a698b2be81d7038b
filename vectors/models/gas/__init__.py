"""The gas of a model's program, estimated without Cairo."""
