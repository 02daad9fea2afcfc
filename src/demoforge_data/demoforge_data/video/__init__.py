"""Reads and writes videos and images."""
