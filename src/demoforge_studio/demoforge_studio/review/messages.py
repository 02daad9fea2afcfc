"""What the reviewer's page may send."""

from typing import Literal

from pydantic import Field, field_validator

from demoforge_core.errors import lookup
from demoforge_data.measures.definitions import MEASURES
from demoforge_studio.web.tabs import Message

ROWS = 100


class Browse(Message):
    type: Literal["browse"] = "browse"
    only: Literal["all", "keep", "reject", "problems"] = "all"
    text: str = ""
    sort: str = ""
    """A measure. By default the takes are in order, and among problems the worst come first."""
    descending: bool = True
    rows: int = Field(default=ROWS, ge=ROWS)
    """How many to show. The page asks for more as it is scrolled."""

    @field_validator("sort")
    @classmethod
    def _names_a_measure(cls, sort: str) -> str:
        lookup("measure", sort, {"": None} | MEASURES)
        return sort


class Open(Message):
    type: Literal["open"]
    take: str


class StepReview(Message):
    """Step by frames, or through the list."""

    type: Literal["step", "next"]
    by: int = Field(ge=-1000, le=1000)


class Play(Message):
    type: Literal["play"]
    speed: float = Field(ge=0, le=8)
    """Zero pauses."""


class Seek(Message):
    type: Literal["seek"]
    t: float


class Mark(Message):
    """Mark the take that is open by then, so that keys count in the order of their presses."""

    type: Literal["keep", "reject", "undo", "start_here", "end_here", "whole"]


class SetSubtasks(Message):
    type: Literal["subtasks"]
    take: str
    ends_s: dict[str, list[float]]
    draft: int = 0
    """The page's number for these times, by which it is told that they are saved."""


MESSAGES = Browse | Open | StepReview | Play | Seek | Mark | SetSubtasks
