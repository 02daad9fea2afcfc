"""What goes wrong with input devices and servo buses."""

from demoforge_core.errors import DemoforgeError


class UnpluggedError(DemoforgeError):
    """A device's file is not there, or has gone."""


class BusError(DemoforgeError):
    """The servos gave no reading. A later attempt may succeed."""


class PortError(BusError):
    """The port cannot be opened, has gone, or does not lead to the arm that it should."""


class AbsentPortError(PortError, UnpluggedError):
    """The port is not there."""
