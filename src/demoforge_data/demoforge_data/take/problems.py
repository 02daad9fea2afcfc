"""The codes of a take's problems, each of which is stored as `code: detail`."""

from enum import StrEnum


class ProblemCode(StrEnum):
    CUT_OFF = "cut off"
    INTERRUPTED = "interrupted"
    NO_VIDEO = "no video"

    def stored(self, detail: str) -> str:
        return f"{self}: {detail}"

    def labels(self, problem: str) -> bool:
        """Whether a stored problem has this code."""
        return problem.partition(":")[0] == self
