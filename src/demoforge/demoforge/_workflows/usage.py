"""The refusal of a call that is wrong whatever is on the disk."""

from demoforge_core.errors import DemoforgeError

MAX_SEED = 2**63 - 1
BOARD_SQUARES, BOARD_SQUARE_MM = "8x6", 30.0


class UsageError(DemoforgeError):
    """An argument is out of range, or two do not go together. The command exits with 2."""
