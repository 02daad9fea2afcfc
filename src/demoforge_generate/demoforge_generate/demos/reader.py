"""Turns any take, of any robot, into a demonstration of one of our tasks."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import TypeVar

import numpy as np

from demoforge_core.errors import DemoforgeError, UnknownNameError, lookup
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.gripper import Fingers, spread
from demoforge_core.streams.action import RATE_HZ
from demoforge_core.streams.series import frame_times
from demoforge_core.task.conditions import Touching, nested
from demoforge_core.task.names import OBJECT_FIELDS, configs_in, texts_of
from demoforge_core.task.variables import fill_text
from demoforge_data.features.row_labels import RowLabels
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.object_joints import object_joints
from demoforge_data.take.units.unknown import require_known
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.described_take import described_take, passthrough_channels
from demoforge_generate.demos.source_map import SourceMap
from demoforge_generate.demos.tool_poses import PURPOSE, GraspPathReader
from demoforge_generate.embodiments import ForeignEmbodiment, load_embodiment
from demoforge_generate.run.recipe import GenerationRecipe
from demoforge_sim.physics.simulation import Simulation

T = TypeVar("T")

_SIGNALS = "subtask_term_signals"
_START_SIGNALS = "subtask_start_signals"
MAX_DURATION_S = 3600
_FINGER_OVERSHOOT = 0.1


class DemonstrationReader:
    def __init__(self, recipe: GenerationRecipe, source_map: SourceMap | None = None) -> None:
        self._task, self._map = task, names = recipe.task, source_map or SourceMap()
        self._scene = recipe.scene
        given = load_embodiment(names.embodiment) if names.embodiment else None
        self._foreign = given if isinstance(given, ForeignEmbodiment) else None
        self._hands = GraspPathReader(recipe.embodiment(), given, names.follow == "targets")
        ends = [s.subtask_term_signal for each in task.subtasks.values() for s in each]
        _check_table("arm", names.arms, task.robot.arms)
        _check_table("object", names.objects, task.object_names)
        if task.subtasks:
            _check_table("signal", names.signals, [name for name in ends if name])

    def demonstration(self, take: Take, take_name: str) -> Demonstration:
        if self._foreign:
            take = described_take(take, self._foreign, self._map.follow == "targets")
        if missing := [key for key in self._task.variables if key not in take.meta.variables]:
            raise DemoforgeError(f"it does not say which {missing[0]} it was made with.")
        theirs = {name: name for name in take.arms}
        gripping = [name for name, arm in self._task.robot.arms.items() if arm.gripper]
        arms = _renamed("arm", theirs, self._map.arms, self._task.subtasks or gripping)
        objects = _renamed("object", take.objects, self._map.objects, ())
        objects = _renamed("object", objects, {}, self._bodies_to_read(objects))
        t = self._times(take, [take.arms[name] for name in arms.values()])
        with np.errstate(all="ignore"):
            hands = {arm: self._hands.read(take, name, t) for arm, name in arms.items()}
            poses = {name: objects[name].poses_at(t) for name in objects}
        demo = Demonstration(
            take_name,
            t,
            eef_poses={arm: hand.measured for arm, hand in hands.items()},
            target_poses={arm: hand.targets for arm, hand in hands.items()},
            grippers={arm: self._gripper(take, name, arm, t) for arm, name in arms.items()},
            object_poses=poses,
            signals=self._signals(take, t),
            subtasks=take.meta.subtasks,
            instruction=_own_instruction(take),
            joints={n: s.values[s.latest(t), 0] for n, s in object_joints(take).items()},
            contacts=self._contacts(take, t),
            variables={key: take.meta.variables[key] for key in self._task.variables},
            passthrough=passthrough_channels(take, self._foreign, t) if self._foreign else {},
            by_policy=RowLabels.of(take, t).overruled(),
        )
        tables = (demo.eef_poses, demo.target_poses, demo.grippers, poses, demo.passthrough)
        if not all(np.isfinite(values).all() for table in tables for values in table.values()):
            raise DemoforgeError("it holds values that are not finite. See `dataset validate`.")
        return demo

    def _bodies_to_read(self, present: Collection[str]) -> list[str]:
        """List every object, and the parts that a take has or that a subtask or signal needs."""
        task = self._task
        texts = [texts_of(config) for _, config in configs_in((task.subtasks, task.signals), "")]
        used = {each[key] for each in texts for key in OBJECT_FIELDS & each.keys()}
        return [name for name in task.object_names if name in {*task.objects, *present, *used}]

    def _contacts(self, take: Take, t: Array) -> dict[tuple[str, str], Array]:
        """Work out the contacts that signals test, for a take whose states fit our scene."""
        tested = nested(each for rule in self._task.signals.values() for each in rule)
        if not (take.sim and any(isinstance(each, Touching) for each in tested)):
            return {}
        simulation, state = self._simulation, take.sim.state
        if (state.qpos.shape[1], take.meta.robot) != (simulation.model.nq, self._task.robot.name):
            return {}
        simulation.adopt({key: take.meta.variables[key] for key in self._task.variables}, {})
        rows = state.qpos[state.latest(t)]
        touching = [w.contacts for w in simulation.worlds(rows, {})]
        pairs = simulation.world_reader.pairs
        return {pair: np.array([pair in row for row in touching], float) for pair in pairs}

    @cached_property
    def _simulation(self) -> Simulation:
        return Simulation(self._task, self._scene)

    def _signals(self, take: Take, t: Array) -> dict[str, Array]:
        """Read the signals that came with a take.

        Isaac Lab names a start signal after the signal that ends its subtask.
        """
        names = self._map.signals
        found = _renamed("signal", _columns(take, _SIGNALS, t), names, ())
        starts = {names.get(n, n): on for n, on in _columns(take, _START_SIGNALS, t).items()}
        for subtask in (s for each in self._task.subtasks.values() for s in each):
            start, end = subtask.subtask_start_signal, subtask.subtask_term_signal
            if start and (name := start if start in starts else end) in starts:
                found[start] = starts[name]
        return found

    def _gripper(self, take: Take, theirs: str, ours: str, t: Array) -> Array:
        """Read the gripper's commands. Fingers pass through only to a hand of the same kind."""
        if not (gripper := take.arms[theirs].gripper) or gripper.command is None:
            raise DemoforgeError(
                f"it has no gripper commands for {theirs}. To read them from its actions, name "
                "an `embodiment` in a --source-map."
            )
        if theirs in take.meta.arms and "gripper_command" in take.meta.arms[theirs].unknown:
            require_known(take, PURPOSE, ["gripper_command"], [theirs])
        rows, fingers = gripper.latest(t), self._task.robot.arms[ours].fingers
        if not fingers:
            return np.asarray(gripper.command[rows, None])
        names = take.meta.arms[theirs].finger_names if theirs in take.meta.arms else ()
        if gripper.finger_commands is not None and set(names) == set(fingers):
            joints = gripper.finger_commands[rows][:, [names.index(name) for name in fingers]]
        elif not names and _could_be(fingers, gripper.finger_commands):
            joints = np.asarray(gripper.finger_commands)[rows]
        else:
            joints = spread(fingers, gripper.command[rows])
        return np.column_stack([gripper.command[rows], joints])

    def _times(self, take: Take, arms: list[ArmStreams]) -> Array:
        clocks = [stream.t for arm in arms if (stream := arm.tcp or arm.joints)]
        if len(clocks) < len(arms):
            raise DemoforgeError("it has neither tool poses nor joint angles.")
        start_s, end_s = max(t[0] for t in clocks), min(t[-1] for t in clocks)
        if name := self._map.end_signal:
            channel = take.channels.get(_SIGNALS)
            columns = dict(zip(channel.names, channel.values.T, strict=True)) if channel else {}
            if not (on := lookup("signal", name, columns) > 0.5).any() or not channel:
                raise DemoforgeError(f"its end_signal {name} never fires.")
            end_s = min(end_s, channel.t[on.argmax()] + self._map.end_after_s)
        if not 2 / RATE_HZ < end_s - start_s < MAX_DURATION_S:
            raise DemoforgeError(
                f"it lasts {end_s - start_s:.6g} s. A source lasts 0.1 to {MAX_DURATION_S} s."
            )
        return np.asarray(start_s + frame_times(end_s - start_s, RATE_HZ))


def _could_be(fingers: Fingers, commands: Array | None) -> bool:
    """Tell whether unnamed commands are those fingers': as many, and each within its travel."""
    if commands is None or commands.shape[1] != len(fingers):
        return False
    low, high = np.sort(list(fingers.values()), axis=1).T
    within = (low - _FINGER_OVERSHOOT <= commands) & (commands <= high + _FINGER_OVERSHOOT)
    return bool(within[:, low < high].all())


def _own_instruction(take: Take) -> str:
    """Give a take's instruction, if it is not simply that of the task it was recorded in."""
    usual = take.sim.scene.task.get("instruction") if take.sim else None
    if usual is None or fill_text(str(usual), take.meta.variables) == take.meta.instruction:
        return ""
    return take.meta.instruction


def _columns(take: Take, name: str, t: Array) -> dict[str, Array]:
    if not (channel := take.channels.get(name)):
        return {}
    return dict(zip(channel.names, channel.values[channel.latest(t)].T, strict=True))


def _check_table(kind: str, names: Mapping[str, str], ours: Collection[str]) -> None:
    given = list(names.values())
    for theirs, name in names.items():
        where = f"--source-map, {kind}s.{theirs}"
        if name not in ours:
            raise DemoforgeError(f"{where}: the task has {UnknownNameError(kind, name, ours)}")
        if given.count(name) > 1:
            raise DemoforgeError(f"{where}: another {kind} is {name} too. Keep one of them.")


def _renamed(
    kind: str, theirs: Mapping[str, T], names: Mapping[str, str], needed: Collection[str]
) -> dict[str, T]:
    """Give their things under our names: those that are `needed`, or all if none is."""
    found = {name: value for name, value in theirs.items() if name not in names}
    found |= {ours: lookup(kind, name, theirs) for name, ours in names.items()}
    if missing := [name for name in needed if name not in found]:
        had = ", ".join(theirs) or "none"
        raise DemoforgeError(
            f"the task needs the {kind} {missing[0]}, and the take has {had}. "
            f"Say which it is under `{kind}s` in a --source-map."
        )
    return {name: found[name] for name in needed or found}
