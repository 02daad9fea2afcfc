"""The refusal of a call that is wrong whatever is on the disk."""

from demoforge_core.errors import DemoforgeError

MAX_SEED = 2**63 - 1


class UsageError(DemoforgeError):
    """An argument is out of range, or two do not go together. The command exits with 2."""
