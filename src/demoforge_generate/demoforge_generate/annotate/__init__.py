"""Finds where the subtasks of each source end."""
