"""Runs a recording session from single keys, or from a pedal that types them."""
