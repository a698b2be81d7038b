"""Speed beside the peers. Each module prints Markdown tables for docs/reference/speed.md."""
