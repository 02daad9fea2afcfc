"""What the reviewer's page may send."""

from typing import Literal

from pydantic import Field, NonNegativeInt

from demoforge_studio.web.tabs import Message


class Browse(Message):
    type: Literal["browse"] = "browse"
    only: Literal["all", "keep", "reject", "problems"] = "all"
    text: str = ""
    page: NonNegativeInt = 0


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


MESSAGES = Browse | Open | StepReview | Play | Seek | Mark | SetSubtasks
