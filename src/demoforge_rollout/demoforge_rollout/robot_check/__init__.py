"""Tries a robot out in physics, and proposes the keys that its file lacks."""
