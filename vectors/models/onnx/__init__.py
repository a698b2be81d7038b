"""What ONNX defines: a model's graph, the types and shapes of its values, and their numbers in floating point."""
