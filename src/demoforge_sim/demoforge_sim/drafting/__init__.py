"""Drafts a task from demonstrations: its layouts, a success rule and its files."""

RECORDED_LAYOUT = "recorded"
"""The layout of a take that was imported with its scene. Nobody has checked its task's rule."""
