"""Draws a scene's cameras: for videos, previews and the viewer."""
