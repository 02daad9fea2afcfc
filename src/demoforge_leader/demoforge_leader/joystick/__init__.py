"""Gamepads and SpaceMice: reading them, and what their axes and buttons mean."""
