"""Running algorithms over arrays: as plain Python or compiled, on one core or on all."""
