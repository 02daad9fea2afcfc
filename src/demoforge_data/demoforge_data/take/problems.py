"""The codes of a take's problems, each of which is stored as `code: detail`."""

from enum import StrEnum


class ProblemCode(StrEnum):
    CUT_OFF = "cut off"
    """The recorder died before the take's stop."""
    DAMAGED = "damaged"
    """A stall, a wrong rate or a frozen stream. The take is invalid."""
    DISK_ERROR = "disk error"
    DISK_FULL = "disk full"
    DROPPED = "dropped"
    """A camera's frames are missing. The gap that they leave is judged."""
    INTERRUPTED = "interrupted"
    LOST = "lost"
    """Data is missing. The take is invalid."""
    NO_VIDEO = "no video"

    def stored(self, detail: str) -> str:
        """Give the text of a problem with this code."""
        return f"{self}: {detail}"

    def labels(self, problem: str) -> bool:
        """Whether a stored problem has this code."""
        return problem.partition(":")[0] == self


def invalidates(problem: str) -> bool:
    """Whether a stored problem makes its take invalid."""
    return ProblemCode.DAMAGED.labels(problem) or ProblemCode.LOST.labels(problem)
