"""Checking answers against the twin, and explaining and reporting what differs. Start at `checker.py`."""
