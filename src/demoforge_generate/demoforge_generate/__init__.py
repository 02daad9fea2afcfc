"""Makes many demonstrations from a few, by moving their subtasks to where the objects are.

Private: any of it may change. The public names are in `demoforge`.
"""

__all__: list[str] = []
