"""Reading what a Cairo runner printed, and judging it."""
