"""One demonstration: in memory, cut from samples, and on the disk."""
