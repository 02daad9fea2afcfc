"""DexMimicGen (Jiang et al., 2024): each arm has its own subtasks, and constraints tie them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.task import TaskDescription
from demoforge_core.task.constraints import Place
from demoforge_generate.algorithms.base import Algorithm, Stretch
from demoforge_generate.algorithms.coordination import coordinated
from demoforge_generate.algorithms.moves import best_move
from demoforge_generate.algorithms.segments import Skill
from demoforge_generate.algorithms.skill_selector import SkillSelector
from demoforge_generate.algorithms.timing import SkillMove
from demoforge_generate.datastream import Datastream


class DexMimicGen(Algorithm):
    moves_several_arms = True

    def check(self, task: TaskDescription) -> None:
        for number, each in enumerate(task.constraints):
            where, (first, second) = f"{task.name}, constraints[{number}]", each.places
            subtasks = [task.subtask(place) for place in each.places if each.coordinates]
            if any(subtask.algo_params.attached_object for subtask in subtasks):
                raise DemoforgeError(
                    f"{where}: {first} and {second} share one transform, "
                    "so neither can have an attached_object."
                )
            moves = each.coordinates and each.coordination_scheme != "replay"
            if moves and not any(subtask.object_ref for subtask in subtasks):
                raise DemoforgeError(
                    f"{where}: the scheme {each.coordination_scheme} follows an object. "
                    f"Give {first} or {second} an object_ref."
                )

    def plan(self, stream: Datastream, env_id: int, rng: np.random.Generator) -> Iterator[Stretch]:
        schedule = _Schedule(stream, env_id, rng)
        while stretch := schedule.advance():
            yield stretch


@dataclass
class _Progress:
    move: SkillMove
    done: int = 0

    @property
    def left(self) -> int:
        return len(self.move.actions) - self.done


class _Schedule:
    """Runs every arm as far as it may. A task whose constraints could deadlock does not load."""

    def __init__(self, stream: Datastream, env_id: int, rng: np.random.Generator) -> None:
        self._stream, self._env_id, self._rng, self._task = stream, env_id, rng, stream.task
        self._skills = SkillSelector(stream, env_id, rng)
        self._ended = dict.fromkeys(self._task.subtasks, 0)
        """By arm, how many of its subtasks have."""
        self._running: dict[Place, _Progress] = {}
        self._paired: dict[Place, Skill] = {}

    def advance(self) -> Stretch:
        """Give the steps until anything changes for any arm, or none when all are done."""
        for place in self._task.places():
            if place not in self._running and self._may_begin(place):
                move = best_move(self._options(place), self._stream, self._env_id, self._rng)
                self._skills.keep(move.skill)
                self._running[place] = _Progress(move)
        if not self._running:
            return {}
        allowed = {place: self._steps_allowed(place) for place in self._running}
        steps, stretch = min(filter(None, allowed.values())), {}
        for place, progress in list(self._running.items()):
            if allowed[place]:
                stretch[place.arm] = progress.move.part(progress.done + np.arange(steps))
                progress.done += steps
            elif progress.done:
                stretch[place.arm] = progress.move.part(np.full(steps, progress.done - 1))
            if not progress.left:
                del self._running[place]
                self._ended[place.arm] += 1
        return stretch

    def _has_ended(self, place: Place) -> bool:
        return place.number < self._ended[place.arm]

    def _is_due(self, place: Place) -> bool:
        formers = (former for former, steps in self._task.awaited(place) if steps < 0)
        return place.number == self._ended[place.arm] and all(map(self._has_ended, formers))

    def _may_begin(self, place: Place) -> bool:
        pair = self._task.coordination(place)
        together = pair.places if pair and pair.coordination_synchronize_start else [place]
        return all(map(self._is_due, together))

    def _options(self, place: Place) -> Iterable[Skill]:
        if not (pair := self._task.coordination(place)):
            return self._skills.options(place)
        if place not in self._paired:
            self._paired |= coordinated(
                pair, place, self._skills, self._stream, self._env_id, self._rng
            )
        return [self._paired[place]]

    def _steps_allowed(self, place: Place) -> int:
        """Count the steps that an arm may take. Coordinated arms take their last ones together."""
        steps = self._steps_alone(place)
        if not (pair := self._task.coordination(place)):
            return steps
        move = self._running[place].move
        shared = len(move.actions) - move.transit_steps
        if (left := self._running[place].left) > shared:
            return min(steps, left - shared)
        partner = self._running.get(other := pair.other(place))
        return min(steps, self._steps_alone(other)) if partner and partner.left == left else 0

    def _steps_alone(self, place: Place) -> int:
        progress = self._running[place]
        kept = [n for former, n in self._task.awaited(place) if not self._has_ended(former)]
        steps = max(progress.left - max(kept, default=0), 0)
        in_transit = progress.move.transit_steps - progress.done
        return min(steps, in_transit) if in_transit > 0 else steps
