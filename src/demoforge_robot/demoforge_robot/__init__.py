"""MuJoCo models and kinematics from a robot description.

Private: any of it may change. The public names are in `demoforge`.
"""

__all__: list[str] = []
