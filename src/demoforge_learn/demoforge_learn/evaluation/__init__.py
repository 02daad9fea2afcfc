"""Measures how often a policy succeeds."""
