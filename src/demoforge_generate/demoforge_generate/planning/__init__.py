"""Collision-free motion between skills."""
