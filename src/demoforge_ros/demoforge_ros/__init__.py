"""What every demoforge node shares, and a runner for the launch files.

Private: any of it may change. The public names are in `demoforge`.
"""

__all__: list[str] = []
