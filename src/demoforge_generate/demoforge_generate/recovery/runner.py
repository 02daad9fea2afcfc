"""Attempts that begin where a policy got into trouble, or where a disturbance left a take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import mujoco
import numpy as np

from demoforge_core.streams.action import RATE_HZ
from demoforge_data.take.contents import Take
from demoforge_generate.algorithms.base import Stretch
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.recovery.resumption import opening, resumed
from demoforge_generate.recovery.starts import FailedRollout, ReachedState
from demoforge_generate.run.attempt import AttemptOutcome, AttemptRunner
from demoforge_generate.run.recipe import GenerationRecipe
from demoforge_rollout.disturbance import Disturber, shift_object
from demoforge_rollout.progress import SubtaskProgress
from demoforge_sim.physics.contacts import touching_geoms

UNRECOVERABLE = "no way to recover was found"

_AFRESH_EVERY = 4
"""Of a failure's attempts, one in that many begins afresh in a layout near the failed one."""
_NEAR_M, _NEAR_RAD, _NEAR_DRAWS = 0.02, 0.25, 20
_BLIND_S = (0.3, 2.0)
"""How long a disturbed take goes on as if nothing had happened, as a policy might."""
_MOST_SETTLING_ROWS, _AT_REST_M_S = RATE_HZ, 0.01
# Keeps these random numbers apart from the layout's and the plan's, which have the same seed.
_STREAM = 5


@dataclass(frozen=True)
class _Start:
    reset: tuple[str, int, int, dict[str, str]]
    state: ReachedState
    cause: str
    is_afresh: bool = False


class RecoveryRunner(AttemptRunner):
    """A recovery's take holds only what the generator does. How the state came about is left out.

    Args:
        failures: If there are any, every attempt is for one of them.
        share: Otherwise, that of the attempts which are disturbed.
    """

    def __init__(
        self,
        recipe: GenerationRecipe,
        pool: SourcePool,
        failures: Sequence[FailedRollout],
        share: float,
    ) -> None:
        super().__init__(recipe, pool)
        self._failures, self._share = failures, share
        self._start: _Start | None = None

    def attempt(self, layout: str, seed: int, number: int, started_at: datetime) -> AttemptOutcome:
        rng, self._start = np.random.default_rng([seed, number, _STREAM]), None
        if self._failures:
            self._start = self._from_failure(number, rng)
        else:
            plain = super().attempt(layout, seed, number, started_at)
            if not plain.attempt.failure and rng.random() < self._share:
                self._start = self._disturbed(plain.take, rng)
            if not self._start:
                return plain
        outcome = super().attempt(layout, seed, number, started_at)
        made, attempt = outcome.take.meta.generation, outcome.attempt
        if self._start.is_afresh:
            return outcome
        assert made
        if failure := attempt.failure:
            said = {"reason": UNRECOVERABLE, "detail": failure.detail or failure.reason}
            attempt = attempt.model_copy(update={"failure": failure.model_copy(update=said)})
        made = made.model_copy(update={"recovers_from": self._start.cause})
        return AttemptOutcome(attempt, outcome.take.with_meta(generation=made))

    def _reset(self, layout: str, seed: int, number: int) -> None:
        if not self._start:
            super()._reset(layout, seed, number)
            return
        env, state = self.env, self._start.state
        env.reset(*self._start.reset)
        self._progress = SubtaskProgress(env.simulation, env.task.subtasks)
        env.simulation.data.qpos, env.simulation.data.qvel = state.qpos, state.qvel
        for name, action in state.actions.items():
            count = len(env.task.robot.arms[name].joints)
            fingers = action[count + 1 :] if len(action) > count + 1 else None
            env.simulation.arms[name].aim(action[:count], action[count], 0, fingers)
        hold = {name: action[None] for name, action in state.actions.items()}
        # What is falling or sliding cannot be planned for.
        for _ in range(_MOST_SETTLING_ROWS):
            env.run(hold)
            if max(map(np.linalg.norm, env.world().velocities.values())) < _AT_REST_M_S:
                break
        env.begin_again()
        env.impacts.clear()
        env.run(hold)

    def _plan(self, tries: int, rng: np.random.Generator) -> Iterator[Stretch]:
        if not self._start or self._start.is_afresh:
            yield from super()._plan(tries, rng)
            return
        arms, grips = list(self._progress.milestones), self._progress.grips
        first = self._first_subtask(arms[0], tries) if len(arms) == 1 else 0
        for arm in arms:
            if grips.is_closed(arm) and not self._progress.milestones[arm][first].carries:
                yield opening(self.stream, arm, first)
        yield from resumed(self.stream, first, rng) if len(arms) == 1 else super()._plan(tries, rng)

    def _first_subtask(self, arm: str, tries: int) -> int:
        """Choose the subtask that is due. If that has failed, go back to one with an empty hand."""
        due, milestones = self._progress.due(arm), self._progress.milestones[arm]
        earlier = (number for number in reversed(range(due + 1)) if not milestones[number].carries)
        held = self._progress.grips.held(arm)
        choices = [due] if held and milestones[due].carries == held else []
        choices += earlier
        return choices[min(tries, len(choices)) - 1] if choices else 0

    def _from_failure(self, number: int, rng: np.random.Generator) -> _Start:
        """Take the failures in turn. No state is used twice, as that would repeat a take."""
        visit, turn = divmod(number, len(self._failures))
        failure = self._failures[turn]
        if (visit + 1) % _AFRESH_EVERY and visit < len(failure.states):
            return _Start(failure.reset, failure.states[visit], failure.name)
        self.env.reset(*failure.reset)
        self._shift_layout(failure.reset[0], rng)
        return _Start(failure.reset, self._present(), failure.name, is_afresh=True)

    def _shift_layout(self, layout: str, rng: np.random.Generator) -> None:
        """Move each object a little, as far as its layout lets it vary, and into no other."""
        simulation, places = self.env.simulation, self.env.object_places()
        own, touching = simulation.data.qpos.copy(), self._touching_bodies()
        for _ in range(_NEAR_DRAWS):
            for name, placement in simulation.task.layouts[layout].items():
                if placement.centre is not None and not placement.support:
                    place, centre = np.array(places[name][:2]), np.array(placement.centre)
                    moved = place + rng.uniform(-_NEAR_M, _NEAR_M, 2)
                    moved = moved.clip(centre - placement.spread, centre + placement.spread)
                    turn = rng.uniform(-1, 1) * min(_NEAR_RAD, placement.yaw_spread / 4)
                    shift_object(simulation, name, moved - place, turn)
            if self._touching_bodies() == touching:
                return
            simulation.data.qpos = own

    def _touching_bodies(self) -> set[tuple[int, ...]]:
        model, data = self.env.simulation.model, self.env.simulation.data
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        return set(map(tuple, model.geom_bodyid[touching_geoms(data)].tolist()))

    def _disturbed(self, take: Take, rng: np.random.Generator) -> _Start | None:
        """Replay a take with a disturbance, and stop a little after that."""
        assert take.sim
        scene, env = take.sim.scene, self.env
        reset = scene.layout, scene.layout_seed, scene.layout_attempt, scene.variables
        env.reset(*reset)
        disturber = Disturber(env, scene.layout_seed, scene.layout_attempt)
        blind_s = rng.uniform(*_BLIND_S)
        for time_s in take.sim.state.t[1:]:
            actions = disturber.disturbed(ReachedState.at(take, time_s).actions)
            env.run({name: action[None] for name, action in actions.items()})
            if (happened := disturber.happened) and time_s > happened.at_s + blind_s:
                return _Start(reset, self._present(), happened.kind)
        return None

    def _present(self) -> ReachedState:
        data, arms = self.env.simulation.data, self.env.simulation.arms
        actions = {arm: self.env.last_action(arm) for arm in arms}
        return ReachedState(data.qpos.copy(), data.qvel.copy(), actions)
