"""What our exports say of each episode, in its `user_metadata`."""

from typing import Self

from demoforge_core.streams.documents import Verdict
from demoforge_data.take.meta import FORMAT_VERSION, Record, TakeMeta


class EpisodeMetadata(Record):
    format_version: int = FORMAT_VERSION
    take: str
    source: str
    task: str
    robot: str
    instruction: str
    operator: str
    verdict: Verdict
    layout_seed: int | None

    @classmethod
    def of(cls, name: str, meta: TakeMeta) -> Self:
        return cls(take=name, **meta.model_dump(include=set(cls.model_fields)))

    def said(self) -> dict[str, object]:
        """Give the fields for the meta of the take that it is imported as."""
        notes = f"exported from {self.take}, a {self.source} take"
        return self.model_dump(exclude={"format_version", "take", "source"}) | {"notes": notes}
