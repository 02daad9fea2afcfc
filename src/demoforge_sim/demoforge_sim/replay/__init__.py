"""Plays a take's recorded states or poses in a scene."""
