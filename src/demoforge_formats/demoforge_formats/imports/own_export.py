"""What an export of ours says about itself, beyond what its format can."""

from typing import Any

from demoforge_core.streams.action import ActionDefinition
from demoforge_data.features.provenance import EpisodeOrigin
from demoforge_data.take.meta import Record


class ExportProvenance(Record):
    """The part of `features.provenance.Provenance` that a reader needs."""

    task: str
    robot: str
    definition: ActionDefinition
    episodes: list[EpisodeOrigin]

    def said(self, number: int, length: int) -> dict[str, Any]:
        """Give the fields of a take's meta that the export states.

        For a take's meta. Another tool may since have dropped or renumbered episodes.
        """
        said: dict[str, Any] = {"task": self.task, "robot": self.robot}
        if 0 <= number < len(self.episodes) and (origin := self.episodes[number]).length == length:
            said["verdict"], said["task_success_at_stop"] = origin.verdict, origin.success
            said["notes"] = f"exported from {origin.take}, a {origin.source} take"
        return said
