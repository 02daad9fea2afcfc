"""Builds takes from bags, also after a crash."""
