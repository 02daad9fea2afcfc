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
    source_dataset: str = ""
    simulated: bool = True

    @classmethod
    def of(cls, dataset: str, name: str, meta: TakeMeta) -> Self:
        stated = meta.model_dump(include=set(cls.model_fields))
        return cls(source_dataset=dataset, take=name, **stated)

    def said(self) -> dict[str, object]:
        """Give the fields for the meta of the take that it is imported as."""
        notes = f"exported from {self.take}, a {self.source} take"
        not_of_a_take = {"format_version", "take", "source", "source_dataset"}
        return self.model_dump(exclude=not_of_a_take) | {"notes": notes}
