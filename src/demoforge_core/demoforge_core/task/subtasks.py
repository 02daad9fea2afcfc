"""How a task divides into subtasks, and how demonstrations are made from them.

The keys are those of AutoData's task descriptor. Steps are at the action rate.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveFloat,
    model_validator,
)

from demoforge_core.config.base import Config, parse
from demoforge_core.task.constraints import Constraint, Place

_Steps = Annotated[int, Field(ge=0, le=10_000)]
_Offset = Annotated[int, Field(ge=-10_000, le=10_000)]


def _in_order(ends: tuple[int, int]) -> tuple[int, int]:
    if ends[0] > ends[1]:
        raise ValueError("a range is the lowest and then the highest.")
    return ends


_Range = Annotated[tuple[_Offset, _Offset], AfterValidator(_in_order)]
Strategy = Literal["random", "nearest_neighbor_object", "nearest_neighbor_robot_distance"]


class Nearness(Config):
    """How a nearest-neighbour strategy weighs distances, and among how many it picks."""

    pos_weight: NonNegativeFloat = 1.0
    rot_weight: NonNegativeFloat = 1.0
    nn_k: int = Field(default=3, ge=1)


class AlgoParams(Config):
    """The keys of a subtask's `algo_params`. An algorithm subclasses this to add its own."""

    approach_radius: PositiveFloat | None = None
    """Replay the source take only from where its hand comes this near to where it does its work."""
    attached_object: str | None = None
    """It is this held object that repeats the source take's path, however it sits in the hand."""
    push_to_goal: bool = False
    """Turn and stretch a push of the object, so that it ends where `success` wants the object."""
    subtask_start_offset_range: _Range = (0, 0)
    """Steps added to where its start signal comes on."""

    @classmethod
    def of(cls, subtask: "Subtask") -> Self:
        """Read a subtask's `algo_params` as this class."""
        return parse(cls, dict(subtask.algo_params), "algo_params")


class UncheckedAlgoParams(AlgoParams):
    """A file's `algo_params`, with unknown keys kept until the algorithm checks them."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        return data


class Subtask(Config):
    """One arm's part of a task that is relative to one object."""

    object_ref: str = ""
    description: str = ""
    subtask_start_signal: str | None = None
    subtask_term_signal: str | None = None
    first_subtask_start_offset_range: _Range = (0, 0)
    subtask_term_offset_range: _Range = (0, 0)
    selection_strategy: Strategy = "random"
    selection_strategy_kwargs: Nearness = Nearness()
    action_noise: NonNegativeFloat = 0.0
    num_interpolation_steps: _Steps = 0
    num_fixed_steps: _Steps = 0
    apply_noise_during_interpolation: bool = False
    algo_params: UncheckedAlgoParams = UncheckedAlgoParams()

    @model_validator(mode="after")
    def _has_what_it_compares(self) -> Self:
        if self.selection_strategy != "random" and not self.object_ref:
            raise ValueError(f"{self.selection_strategy} needs an 'object_ref'.")
        if self.algo_params.approach_radius and not self.object_ref:
            raise ValueError("'approach_radius' needs an 'object_ref'.")
        return self


def _chained(subtasks: tuple[Subtask, ...]) -> tuple[Subtask, ...]:
    for number, subtask in enumerate(subtasks[:-1]):
        if not subtask.subtask_term_signal:
            raise ValueError(
                f"subtask {number} is not the last, so it needs a subtask_term_signal."
            )
    ends = [subtask.subtask_term_signal for subtask in subtasks]
    if twice := [name for name in ends if ends.count(name) > 1]:
        raise ValueError(f"{twice[0]!r} ends two subtasks. Give each a signal of its own.")
    if subtasks[-1].subtask_term_offset_range != (0, 0):
        raise ValueError("the last subtask's subtask_term_offset_range must be [0, 0].")
    if subtasks[0].first_subtask_start_offset_range[0] < 0:
        raise ValueError("first_subtask_start_offset_range cannot reach before the start.")
    return subtasks


Subtasks = Annotated[tuple[Subtask, ...], Field(min_length=1), AfterValidator(_chained)]


class GenerationPolicy(Config):
    """How many takes to generate, and how to pick their source takes."""

    name: str = "demo"
    seed: int = Field(default=1, ge=0, lt=2**63)
    num_trials: int = Field(default=10, ge=1)
    guarantee_success: bool = True
    """Whether `num_trials` counts successes, and not attempts."""
    keep_failed: bool = False
    max_tries: int = Field(default=3, ge=1, le=100)
    """How often a layout is tried, each time from another source, before it is given up."""
    require_clean: bool = True
    """Whether an attempt fails if it strikes something, or disturbs what its source left alone."""
    max_force: PositiveFloat | None = None
    """In newtons. A harder contact, beyond the weight of what is carried, is a strike.
    By default 80, or less for a small robot."""
    use_skillgen: bool = False
    """Whether annotating finds where skills start, whatever the algorithm."""
    select_src_per_subtask: bool = False
    select_src_per_arm: bool = False
    transform_first_robot_pose: bool = False
    interpolate_from_last_target_pose: bool = True
    # AutoData's own files have these, unset. Here the command line says where things are.
    source_dataset_path: None = Field(default=None, exclude=True)
    generation_path: None = Field(default=None, exclude=True)
    task_name: None = Field(default=None, exclude=True)
    use_navigation_controller: bool = Field(default=False, exclude=True)

    @model_validator(mode="after")
    def _stands_still(self) -> Self:
        if self.use_navigation_controller:
            raise ValueError("use_navigation_controller must be false: no robot here has wheels.")
        return self


class Descriptor(Config):
    """The keys of a task that generation reads."""

    name: str = ""
    description: str = ""
    algo: str = "mimicgen"
    """A built-in or installed algorithm's name, module:name, or file.py:name."""
    subtasks: dict[str, Subtasks] = {}
    """By arm, in order."""
    constraints: tuple[Constraint, ...] = Field(default=(), max_length=1000)
    generation_policy: GenerationPolicy = GenerationPolicy()

    def places(self) -> list[Place]:
        return [Place(arm, n) for arm, each in self.subtasks.items() for n in range(len(each))]

    def subtask(self, place: Place) -> Subtask:
        return self.subtasks[place.arm][place.number]

    def coordination(self, place: Place) -> Constraint | None:
        return next((c for c in self.constraints if c.coordinates and place in c.places), None)

    def awaited(self, place: Place) -> list[tuple[Place, int]]:
        """List the subtasks that one waits for, each with its `sequential_min_time_diff`."""
        return [
            (each.places[0], each.sequential_min_time_diff)
            for each in self.constraints
            if not each.coordinates and each.places[1] == place and each.sequential_min_time_diff
        ]
