"""A dataset's `metadata.json`."""

from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict

from demoforge_core.streams.documents import Verdict
from demoforge_data.files.durable import write_whole
from demoforge_data.take.meta import FORMAT_VERSION, Record, TakeMeta

METADATA = "metadata.json"

Status = Literal["recording", "generating", "downloading", "complete", "interrupted", "failed"]
IN_PROGRESS = ("recording", "generating", "downloading")


class TakeSummary(Record):
    name: str
    duration_s: float = 0.0
    source: str = ""
    verdict: Verdict = "keep"
    success: bool | None = None
    operator: str = ""
    instruction: str = ""
    problems: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, meta: TakeMeta) -> Self:
        same = {key: getattr(meta, key) for key in cls.model_fields if hasattr(meta, key)}
        return cls(name=name, success=meta.task_success_at_stop, **same)


class Metadata(Record):
    """The content of `metadata.json`. Other keys are kept, such as a tracked run's `run_id`."""

    model_config = ConfigDict(extra="allow")

    format_version: int = FORMAT_VERSION
    name: str
    created: datetime
    kind: str
    status: Status
    task: str
    takes: tuple[TakeSummary, ...] = ()
    provenance: dict[str, str | int] = {}

    def write(self, dataset: Path) -> None:
        write_whole(dataset / METADATA, self.model_dump_json(indent=2).encode() + b"\n")
