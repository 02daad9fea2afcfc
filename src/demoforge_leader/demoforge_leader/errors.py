"""The error that every kind of input device has in common."""

from demoforge_core.errors import DemoforgeError


class UnpluggedError(DemoforgeError):
    """A device's file is not there, or has gone."""
