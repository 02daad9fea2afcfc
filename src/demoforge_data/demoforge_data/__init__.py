"""Takes, datasets and their checks."""
