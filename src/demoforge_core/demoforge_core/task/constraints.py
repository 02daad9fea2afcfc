"""What ties one arm's subtask to another's. The keys are those of AutoData's task descriptor."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from demoforge_core.config.base import Config

_AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
_Place = tuple[str, Annotated[int, Field(ge=0)]]


class Place(NamedTuple):
    """A subtask's place in a task: its arm, and its number from 0."""

    arm: str
    number: int

    def __str__(self) -> str:
        return f"{self.arm}[{self.number}]"


class Constraint(Config):
    """An order between two subtasks, or a demand that they run together."""

    constraint_type: Annotated[Literal["sequential", "coordination"], _AnyCase]
    eef_subtask_constraint_tuple: tuple[_Place, _Place]
    sequential_min_time_diff: int = Field(default=-1, ge=-1, le=10_000)
    """The second runs until this many steps remain, and then waits. With -1 it does not begin."""
    coordination_scheme: Annotated[Literal["replay", "transform", "translate"], _AnyCase] = "replay"
    coordination_scheme_pos_noise_scale: float = Field(default=0.0, ge=0, le=1)
    coordination_scheme_rot_noise_scale: float = Field(default=0.0, ge=0, le=1)
    coordination_synchronize_start: bool = False

    @model_validator(mode="after")
    def _joins_two_arms(self) -> Self:
        first, second = self.places
        if self.coordinates and first.arm == second.arm:
            raise ValueError(f"{first} and {second} are of one arm, so they cannot run together.")
        return self

    @property
    def coordinates(self) -> bool:
        return self.constraint_type == "coordination"

    @property
    def places(self) -> tuple[Place, Place]:
        first, second = self.eef_subtask_constraint_tuple
        return Place(*first), Place(*second)

    def other(self, place: Place) -> Place:
        first, second = self.places
        return second if place == first else first


def check_order(constraints: Sequence[Constraint], counts: dict[str, int]) -> None:
    """Raise ValueError unless all subtasks can end. `counts` says how many each arm has."""
    if not counts:
        return  # Subtasks that are found come with their own constraints.
    coordinated = [place for each in constraints if each.coordinates for place in each.places]
    for number, constraint in enumerate(constraints):
        for place in constraint.places:
            if place.number >= counts.get(place.arm, 0):
                have = ", ".join(f"{arm} has {count}" for arm, count in counts.items())
                raise ValueError(
                    f"constraints[{number}]: no subtask {place}. They count from 0, and {have}."
                )
            if coordinated.count(place) > 1:
                raise ValueError(f"constraints: {place} is coordinated twice. Keep one.")
    order = TopologicalSorter[str]()
    for earlier, later in _precedences(constraints, counts):
        order.add(later, earlier)
    try:
        order.prepare()
    except CycleError as error:
        circle = ", which waits for ".join(reversed(error.args[1]))
        raise ValueError(f"the constraints would deadlock: {circle}. Drop one.") from None


def _precedences(
    constraints: Sequence[Constraint], counts: dict[str, int]
) -> Iterator[tuple[str, str]]:
    """Yield pairs of an earlier and a later moment. Two that must coincide have one name."""
    places = [Place(arm, number) for arm, count in counts.items() for number in range(count)]
    starts = {place: f"the start of {place}" for place in places}
    ends = {place: f"the end of {place}" for place in places}
    for constraint in (each for each in constraints if each.coordinates):
        first, second = constraint.places
        ends[first] = ends[second] = f"the end of {first} and {second}"
        if constraint.coordination_synchronize_start:
            starts[first] = starts[second] = f"the start of {first} and {second}"
    for place in places:
        yield starts[place], ends[place]
        if place.number:
            yield ends[Place(place.arm, place.number - 1)], starts[place]
    for constraint in constraints:
        former, latter = constraint.places
        if not constraint.coordinates and (steps := constraint.sequential_min_time_diff):
            yield ends[former], (starts if steps < 0 else ends)[latter]
