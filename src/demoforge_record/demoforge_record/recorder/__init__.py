"""Starts and ends takes, and writes each one's messages to a bag."""
