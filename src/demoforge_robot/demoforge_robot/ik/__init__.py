"""Inverse kinematics: in closed form, along a path, and one step a tick."""
