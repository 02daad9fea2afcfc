"""Poses, errors, the config loader, robot and task descriptions and stream types."""
