"""Builds a MuJoCo model from a robot's description."""
