"""Reading and writing files: text, JSON, vector files and their manifests."""
