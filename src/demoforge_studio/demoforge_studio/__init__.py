"""The browser page: operating, VR and review.

Private: any of it may change. The public names are in `demoforge`.
"""

__all__: list[str] = []
