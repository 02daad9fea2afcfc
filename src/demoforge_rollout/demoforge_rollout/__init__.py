"""The scripted operator, and the whole loop in one process.

Private: any of it may change. The public names are in `demoforge`.
"""

__all__: list[str] = []
