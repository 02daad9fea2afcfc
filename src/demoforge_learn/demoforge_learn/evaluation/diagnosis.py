"""Watches a rollout, to say afterwards where and why it failed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from demoforge_core.streams.series import true_runs
from demoforge_core.task.subtasks import Subtask
from demoforge_core.task.variables import fill_text
from demoforge_data.take.meta import EpisodeFailure, FailureKind
from demoforge_rollout.episode import SimEpisode
from demoforge_rollout.progress import SubtaskProgress
from demoforge_sim.physics.impacts import ImpactLog, strike_force

_LOOK_EVERY_S = 0.1
_CLOSING_S = 1.0
"""A gripper that has been closed for that long, and has held nothing, has missed."""
_LANDING_S = 0.5
_FALL_M = 0.008
_STALL_S, _STALL_M = 3.0, 0.015


@dataclass(frozen=True)
class Mishap:
    kind: FailureKind
    arm: str
    look: int
    """The number of the look at which it began."""


@dataclass(frozen=True)
class _Look:
    """One arm, at one moment."""

    due: int
    is_closed: bool
    held: str
    tool: tuple[float, float, float]


class FailureWatch:
    """Make one after each reset, and call `update` after each action."""

    def __init__(self, episode: SimEpisode, subtasks: Mapping[str, Sequence[Subtask]]) -> None:
        self._episode, self._subtasks, simulation = episode, subtasks, episode.simulation
        self._progress = SubtaskProgress(simulation, subtasks)
        limit = strike_force(simulation.task, simulation.model)
        self._impacts = ImpactLog(simulation.task, simulation.model, simulation.data, limit)
        self._stride = max(round(_LOOK_EVERY_S * episode.rate_hz), 1)
        self._look_s = self._stride / episode.rate_hz
        self._looks: dict[str, list[_Look]] = {arm: [] for arm in simulation.arms}
        self._heights: dict[str, list[float]] = {name: [] for name in self._progress.grips.loose}
        self.update()

    def update(self) -> None:
        self._impacts.note()
        if len(self._episode) % self._stride:
            return
        simulation, grips = self._episode.simulation, self._progress.grips
        for name, arm in simulation.arms.items():
            due = self._progress.due(name) if name in self._subtasks else 0
            x, y, z = arm.tool_position.round(4).tolist()
            self._looks[name].append(_Look(due, grips.is_closed(name), grips.held(name), (x, y, z)))
        for name, heights in self._heights.items():
            heights.append(simulation.data.xpos[simulation.objects.body[name], 2])

    def diagnose(self) -> tuple[EpisodeFailure, str, int]:
        """Blame the first mishap that the policy never got past.

        Returns:
            The failure, with its arm and the number of its subtask.
        """
        mishaps = [*self._strikes()]
        for arm in self._looks:
            mishaps += [*self._misses(arm), *self._drops(arm)]
        lasting = [each for each in mishaps if not self._was_got_past(each)]
        mishap = min(lasting, key=lambda each: each.look, default=None) or self._ending()
        look, subtask = self._looks[mishap.arm][mishap.look], ""
        if mishap.arm in self._subtasks:
            described = self._subtasks[mishap.arm][look.due].description
            subtask = fill_text(described, self._episode.simulation.variables)
            subtask = subtask or f"subtask {look.due + 1}"
        failure = EpisodeFailure(
            kind=mishap.kind,
            subtask=subtask,
            unmet=self._unmet(),
            at_s=round(mishap.look * self._look_s, 2),
            position=look.tool,
        )
        return failure, mishap.arm, look.due

    def _was_got_past(self, mishap: Mishap) -> bool:
        looks = self._looks[mishap.arm][mishap.look :]
        if mishap.kind != "collision" and not looks[0].held and any(each.held for each in looks):
            return True
        return any(each.due > looks[0].due for each in looks)

    def _misses(self, arm: str) -> list[Mishap]:
        looks, found = self._looks[arm], []
        for start, end in true_runs([look.is_closed for look in looks]):
            milestones = self._progress.milestones.get(arm)
            wants_one = milestones[looks[start].due].grasps if milestones else self._heights
            is_empty = not any(look.held for look in looks[start:end])
            if wants_one and is_empty and (end - start) * self._look_s >= _CLOSING_S:
                found.append(Mishap("missed grasp", arm, start))
        return found

    def _drops(self, arm: str) -> list[Mishap]:
        """Find where a held object fell, or was lost by a gripper that stayed closed."""
        looks, found = self._looks[arm], []
        for _, end in true_runs([bool(look.held) for look in looks]):
            landed = end + round(_LANDING_S / self._look_s)
            if landed < len(looks) and not looks[landed].held:
                heights = self._heights[looks[end - 1].held]
                if looks[landed].is_closed or heights[end - 1] - heights[landed] > _FALL_M:
                    found.append(Mishap("drop", arm, end - 1))
        return found

    def _strikes(self) -> list[Mishap]:
        held = {look.held for looks in self._looks.values() for look in looks if look.held}
        if not (strike := self._impacts.first_strike(held)):
            return []
        look = strike[0] // self._stride
        return [Mishap("collision", self._least_advanced(), look)]

    def _ending(self) -> Mishap:
        """Tell a stall, which began where every tool came to stay, from running out of time."""
        last = len(next(iter(self._looks.values()))) - 1
        moving = [
            number
            for looks in self._looks.values()
            for number, look in enumerate(looks)
            if math.dist(look.tool, looks[-1].tool) > _STALL_M
        ]
        arm, still_from = self._least_advanced(), max(moving, default=0)
        if (last - still_from) * self._look_s >= _STALL_S:
            return Mishap("stall", arm, still_from)
        dues = [look.due for look in self._looks[arm]]
        return Mishap("time-out", arm, dues.index(max(dues)))

    def _least_advanced(self) -> str:
        return min(self._subtasks or self._looks, key=lambda arm: self._looks[arm][-1].due)

    def _unmet(self) -> str:
        episode, world = self._episode, self._episode.world()
        if (number := episode.monitor.first_unmet(world)) is None:
            return "the scene did not come to rest"
        return episode.simulation.task.success[number].describe_shortfall(world)
