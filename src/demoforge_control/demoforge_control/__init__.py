"""Controllers that turn a leader's motion into joint commands.

Private: any of it may change. The public names are in `demoforge`.
"""

__all__: list[str] = []
