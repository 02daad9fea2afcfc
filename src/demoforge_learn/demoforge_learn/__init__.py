"""Trains a policy on a dataset, and tries one in the simulation.

Private: any of it may change. The public names are in `demoforge`.
"""

__all__: list[str] = []
