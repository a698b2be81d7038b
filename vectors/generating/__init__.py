"""Making cases: seeded draws, and a recipe for each operator."""
