"""MuJoCo models and kinematics from a robot description."""
