"""The measurements behind docs/performance.md. Each module's `measure` yields rows of a table."""
