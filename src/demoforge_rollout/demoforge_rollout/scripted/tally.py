"""Counts attempts, and gives up on a script that does not do its task."""

from dataclasses import dataclass

from demoforge_core.errors import DemoforgeError


@dataclass(frozen=True)
class Tally:
    attempts: int = 0
    successes: int = 0

    def after(self, success: bool, cause: str = "") -> "Tally":
        """Count one more attempt. Raises once it is plain that the script does not do the task.

        Args:
            cause: Why this attempt failed, for the error to tell.
        """
        tally = Tally(self.attempts + 1, self.successes + success)
        if tally.attempts >= 10 + 5 * tally.successes:
            last = f"In the last, {cause}. " if cause else ""
            raise DemoforgeError(
                f"only {tally.successes} of {tally.attempts} attempts succeeded. {last}"
                "Check the task's operator script against its layout and its success rule. "
                "For a robot of your own, first run: demoforge robot validate FILE"
            )
        return tally
