"""Bags, and the takes that are made from them.

Private: any of it may change. The public names are in `demoforge`.
"""

__all__: list[str] = []
