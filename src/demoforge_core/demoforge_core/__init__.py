"""Poses, errors, the config loader, robot and task descriptions and stream types.

Private: any of it may change. The public names are in `demoforge`.
"""

__all__: list[str] = []
__version__ = "0.1.0"
