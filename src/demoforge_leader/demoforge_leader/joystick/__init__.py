"""Gamepads, SpaceMice and pedals: reading them, and what their axes and buttons mean."""
