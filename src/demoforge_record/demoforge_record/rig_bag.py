"""A bag of the rig's topics, as samples and as takes."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from demoforge_core.documents import (
    ControllerDocument,
    Document,
    LeaderDocument,
    SceneDocument,
    ScriptDocument,
    TakeEvent,
)
from demoforge_core.errors import DemoforgeError
from demoforge_core.robot import GRIPPER
from demoforge_data.capture import ArmCapture, Capture, cut_take
from demoforge_data.take import Take
from demoforge_record.bags.reader import BagError, bag_topics, read_bag
from demoforge_ros import decode, topics
from demoforge_ros.topics import Topic

D = TypeVar("D", bound=Document)
Handlers = Mapping[Topic, Callable[[Any], object]]


class RigBag:
    """The rig may have run in any namespace."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._topics = bag_topics(folder)
        ending = f"/{topics.TAKE_EVENTS.name}"
        spaces = [name.removesuffix(ending) for name in self._topics if name.endswith(ending)]
        if len(spaces) != 1:
            raise BagError(f"{folder}: {len(spaces)} topics end in {ending}, and one must.")
        self._namespace = f"{spaces[0]}/"

    def take(self, name: str) -> Take:
        """A discard ends a take as a stop does, since it can be undone."""
        events: list[TakeEvent] = []
        capture = self._capture(events.append)
        found = {event.event: event for event in events if event.take == name}
        start, end = found.get("start"), found.get("stop") or found.get("discard")
        if not (start and end):
            raise BagError(f"{self.folder}: holds no start and end of a take named {name}.")
        try:
            return cut_take(capture, start, end)
        except DemoforgeError as error:
            raise BagError(f"{self.folder}: {name} cannot be built, as {error}.") from None

    def play(self, handlers: Handlers) -> Counter[str]:
        """Hand each message to its topic's handler. Counts those refused, by topic and cause."""
        by_name = {self._namespace + topic.name: handle for topic, handle in handlers.items()}
        refused: Counter[str] = Counter()
        for item in read_bag(self.folder, by_name):
            try:
                by_name[item.topic](item.message)
            except DemoforgeError as error:
                refused[f"{item.topic.removeprefix(self._namespace)}, as {error}"] += 1
        return refused

    def _joint_names(self) -> dict[str, tuple[str, ...]]:
        """By arm. The arms are in the order of the simulator's state, where there is one."""
        for item in read_bag(self.folder, [self._namespace + topics.SIM_SCENE.name]):
            scene = SceneDocument.from_json(item.message.data, item.topic)
            return {name: tuple(arm["joints"]) for name, arm in scene.task["robot"]["arms"].items()}
        names = {}
        for topic in sorted(self._topics):
            arm = topic.removeprefix(self._namespace).partition("/")[0]
            if topic == self._namespace + topics.JOINT_STATES.of(arm).name:
                with suppress(StopIteration):
                    first = next(read_bag(self.folder, [topic])).message
                    names[arm] = tuple(name for name in first.name if name != GRIPPER)
        if not names:
            raise BagError(f"{self.folder}: holds no {topics.JOINT_STATES.of('<arm>').name}.")
        return names

    def _capture(self, on_event: Callable[[TakeEvent], None]) -> Capture:
        capture = Capture({arm: ArmCapture(names) for arm, names in self._joint_names().items()})

        def note_script(script: ScriptDocument) -> None:
            capture.script_seed = script.seed

        handlers = {
            topics.TAKE_EVENTS: documents(TakeEvent, on_event),
            topics.SIM_SCENE: documents(SceneDocument, capture.scenes.append),
            topics.SCRIPT: documents(ScriptDocument, note_script),
            topics.SIM_STATE: lambda message: capture.add_state(decode.sim_state(message)),
        }
        for name, arm in capture.arms.items():
            handlers |= {topic.of(name): handle for topic, handle in _arm_handlers(arm).items()}
        refused = self.play(handlers)
        capture.problems += [
            f"ignored {count} message(s) on {why}" for why, count in refused.items()
        ]
        return capture


def documents(kind: type[D], handle: Callable[[D], object]) -> Callable[[Any], object]:
    return lambda message: handle(kind.from_json(message.data, "its JSON"))


def _arm_handlers(arm: ArmCapture) -> Handlers:
    joints = partial(decode.joints, names=arm.joint_names)
    return {
        topics.LEADER: lambda message: arm.leader.add(joints(message)),
        topics.COMMAND: lambda message: arm.command.add(joints(message)),
        topics.JOINT_STATES: lambda message: arm.joints.add(joints(message)),
        topics.TCP_POSE: lambda message: arm.tcp.add(decode.pose(message)),
        topics.TARGET_POSE: lambda message: arm.target.add(decode.pose(message)),
        topics.WRENCH: lambda message: arm.wrench.add(decode.wrench(message)),
        topics.CONTROL_STATE: lambda message: arm.add_report(decode.control(message)),
        topics.LEADER_INFO: documents(LeaderDocument, partial(setattr, arm, "leader_info")),
        topics.CONTROL_SNAPSHOT: documents(ControllerDocument, partial(setattr, arm, "controller")),
    }
