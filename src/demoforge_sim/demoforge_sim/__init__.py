"""The MuJoCo follower: scenes, layouts, servo, replay and videos.

Private: any of it may change. The public names are in `demoforge`.
"""

__all__: list[str] = []
