"""The states that recoveries begin from, and finding them in a policy's rollouts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.selection import Selection, choose_takes
from demoforge_data.features.row_labels import RowLabels
from demoforge_data.take.contents import Take
from demoforge_generate.run.recipe import GenerationRecipe

_STATES_A_FAILURE = 64
_BEFORE_S, _AFTER_S = 1.0, 3.0
"""States are taken from that long before the trouble began to that long after."""


@dataclass(frozen=True)
class ReachedState:
    """A moment of a simulated take."""

    qpos: Array
    qvel: Array
    actions: dict[str, Array]
    """By arm, what it was last told: joint targets, then the gripper's, and then any fingers'."""

    @classmethod
    def at(cls, take: Take, time_s: float) -> "ReachedState":
        assert take.sim
        row, actions = take.sim.state.nearest(time_s), {}
        before_s = time_s - 1e-3
        for name, arm in take.arms.items():
            assert arm.command
            parts = [arm.command.position[arm.command.latest(before_s)], np.zeros(1)]
            if (gripper := arm.gripper) and gripper.command is not None:
                parts[1] = gripper.command[gripper.latest(before_s), None]
                if gripper.finger_commands is not None:
                    parts.append(gripper.finger_commands[gripper.latest(before_s)])
            actions[name] = np.concatenate(parts)
        return cls(take.sim.state.qpos[row].copy(), take.sim.state.qvel[row].copy(), actions)


@dataclass(frozen=True)
class FailedRollout:
    name: str
    reset: tuple[str, int, int, dict[str, str]]
    """The layout, seed, attempt and variables that it began with."""
    states: list[ReachedState]
    """From about when its trouble began, in random order."""


def read_failures(
    rollouts: DatasetReader, recipe: GenerationRecipe, advance: Callable[[], None] = lambda: None
) -> tuple[FailedRollout, ...]:
    """Read the rollouts that failed, or that an operator had to take over."""
    failures = []
    for name in choose_takes(rollouts, Selection(), include_failed=True).takes:
        take = rollouts.read(name)
        if problem := _misfit(take, recipe):
            raise DemoforgeError(f"--failures {rollouts.path}: {name} {problem}")
        assert take.sim
        scene, t = take.sim.scene, take.sim.state.t
        reset = scene.layout, scene.layout_seed, scene.layout_attempt, scene.variables
        for first_s, last_s in _troubles(take):
            times = np.random.default_rng(0).permutation(t[(first_s <= t) & (t <= last_s)])
            failures.append(
                FailedRollout(
                    name, reset, [ReachedState.at(take, s) for s in times[:_STATES_A_FAILURE]]
                )
            )
        advance()
    if not failures:
        raise DemoforgeError(
            f"--failures {rollouts.path}: no rollout failed or was taken over, so there is nothing "
            "to mend. Evaluate more episodes, a wider layout, or with --disturb."
        )
    return tuple(failures)


def _misfit(take: Take, recipe: GenerationRecipe) -> str:
    task, meta = recipe.task, take.meta
    if not (take.sim and take.sim.state and all(arm.command for arm in take.arms.values())):
        return "holds no simulator's states. Give the --out of `demoforge evaluate`."
    if meta.task != task.name:
        return f"is of the task {meta.task}, and the sources are of {task.name}."
    if meta.robot != task.robot.name:
        return f"is of the robot {meta.robot}, and the takes would be of {task.robot.name}."
    if take.sim.scene.xml != recipe.scene.xml or take.sim.scene.layout not in task.layouts:
        return (
            f"is of another scene than the sources' {task.name}. "
            "Name with --task the one that the policy was evaluated in."
        )
    return ""


def _troubles(take: Take) -> Iterator[tuple[float, float]]:
    """Yield the first and the last time of each stretch in which a policy was in trouble."""
    assert take.sim
    t = take.sim.state.t
    labels = RowLabels.of(take, t)
    if (by_policy := labels.overruled()) is not None:
        assert labels.driver is not None
        driven = np.flatnonzero(labels.driver)
        for row in driven[:-1][by_policy[driven[:-1]] & ~by_policy[driven[1:]]]:
            yield t[row] - _BEFORE_S, t[row]
    elif failure := take.meta.failure:
        yield (
            failure.at_s - _BEFORE_S,
            t[-1] if failure.kind == "time-out" else failure.at_s + _AFTER_S,
        )
    elif take.meta.task_success_at_stop is False:
        yield t[0], t[-1]
