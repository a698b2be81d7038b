"""Runs of a plan: in Orion's operators for many inputs at once, and in floats."""
