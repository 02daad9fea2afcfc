"""Poses, errors, the config loader, robot and task descriptions and stream types."""

__version__ = "0.1.0"
