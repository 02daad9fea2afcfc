"""A folder of takes: reading, choosing, marking, merging and writing them."""
