"""Works out from a simulation's state alone what each hand holds, and which subtask is due."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from demoforge_core.task.objects import owner_of
from demoforge_core.task.subtasks import Subtask
from demoforge_core.task.variables import fill_text
from demoforge_sim.physics.contacts import touching_geoms
from demoforge_sim.physics.simulation import Simulation

CLOSED = 0.4
"""A gripper that is commanded past this is meant to hold something."""

_MOVED = 0.7
"""The share of the way to its other end that a joint must have gone."""
_ENDLESS_TRAVEL = 0.5
_UPWARD = 0.5


class Grips:
    """Tells what the hands of a simulation hold, as of its last step."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation, task = simulation, simulation.task
        self.loose = [
            n for n in task.objects if n in simulation.objects.free and not task.is_fixed(n)
        ]

    def is_closed(self, arm: str) -> bool:
        return self._simulation.arms[arm].grip.command() > CLOSED

    def held(self, arm: str) -> str:
        """Name the loose object that is between two links of a closed gripper, if one is."""
        if not self.is_closed(arm):
            return ""
        simulation = self._simulation
        pairs = touching_geoms(simulation.data)
        pairs = np.vstack([pairs, pairs[:, ::-1]])
        links, others = pairs[simulation.objects.geoms(arm)[pairs[:, 0]]].T
        for name in self.loose:
            touching = links[simulation.objects.geoms(name)[others]]
            if len(set(simulation.model.geom_bodyid[touching].tolist())) > 1:
                return name
        return ""


@dataclass(frozen=True)
class Milestone:
    """What a subtask leaves behind. One with no field set cannot be told from the state."""

    grasps: str = ""
    carries: str = ""
    onto: str = ""
    joint: str = ""
    travel: tuple[float, float] = (0.0, 0.0)
    """Of the joint: from where, and toward where."""


class SubtaskProgress:
    """Make one right after a reset, since it takes the objects' joints to be where they begin."""

    def __init__(self, simulation: Simulation, subtasks: Mapping[str, Sequence[Subtask]]) -> None:
        self._simulation, self.grips = simulation, Grips(simulation)
        positions = simulation.objects.joint_positions(simulation.data.qpos)
        self._joints = {name: float(position) for name, position in positions.items()}
        self.milestones = {arm: self._milestones(each) for arm, each in subtasks.items()}

    def due(self, arm: str) -> int:
        """Give the number of the subtask after the last whose result still stands."""
        held, due = self.grips.held(arm), 0
        for number, milestone in enumerate(self.milestones[arm][:-1]):
            if self._is_reached(milestone, held):
                due = number + 1
            elif milestone.carries:
                break
        return due

    def _is_reached(self, milestone: Milestone, held: str) -> bool:
        if milestone.carries:
            return held != milestone.carries and self._rests_on(milestone.carries, milestone.onto)
        if milestone.joint:
            now = self._simulation.objects.joint_positions(self._simulation.data.qpos)
            start, end = milestone.travel
            return bool((now[milestone.joint] - start) / (end - start) > _MOVED)
        return bool(held) and held == milestone.grasps

    def _rests_on(self, name: str, support: str) -> bool:
        """Tell whether an object bears on another from above."""
        index, contact = self._simulation.objects, self._simulation.data.contact
        if not support:
            return False
        pairs = contact.geom[abs(contact.frame[:, 2]) > _UPWARD]
        return bool((index.geoms(name)[pairs] & index.geoms(support)[pairs[:, ::-1]]).any())

    def _milestones(self, subtasks: Sequence[Subtask]) -> list[Milestone]:
        milestones, variables = [Milestone()], self._simulation.variables
        for subtask in subtasks:
            reference = fill_text(subtask.object_ref, variables)
            attached = fill_text(subtask.algo_params.attached_object or "", variables)
            if carried := attached or milestones[-1].grasps:
                milestones.append(Milestone(carries=carried, onto=owner_of(reference)))
            elif joint := self._joint_of(reference):
                milestones.append(Milestone(joint=joint, travel=self._next_travel(joint)))
            elif owner_of(reference) in self.grips.loose and not subtask.algo_params.push_to_goal:
                milestones.append(Milestone(grasps=owner_of(reference)))
            else:
                milestones.append(Milestone())
        return milestones[1:]

    def _joint_of(self, part: str) -> str:
        index, model = self._simulation.objects, self._simulation.model
        moving = model.body_weldid[index.body[part]] if part in index.body else None
        return next(
            (n for n, joint in index.joint.items() if model.jnt_bodyid[joint] == moving), ""
        )

    def _next_travel(self, joint: str) -> tuple[float, float]:
        """Take a joint to be moved to its farther end each time, as a drawer is opened and shut."""
        start = self._joints[joint]
        end = max(
            self._simulation.objects.joint_limits(joint), key=lambda limit: abs(limit - start)
        )
        self._joints[joint] = end if np.isfinite(end) else start + _ENDLESS_TRAVEL
        return start, self._joints[joint]
