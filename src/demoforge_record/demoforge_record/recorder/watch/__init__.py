"""Judges a take's streams while it is being recorded."""
