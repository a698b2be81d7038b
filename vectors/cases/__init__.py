"""The case, and the JSON form of its values."""
