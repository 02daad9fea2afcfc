"""A bag of the rig's topics, as samples and as takes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.description import GRIPPER
from demoforge_core.streams.documents import (
    ControllerDocument,
    Document,
    LeaderDocument,
    ReadinessDocument,
    SceneDocument,
    ScriptDocument,
    SetupDocument,
    TakeEvent,
    take_index,
)
from demoforge_core.streams.samples import NS
from demoforge_core.streams.sensors import SensorsDocument
from demoforge_data.take.capture import ArmCapture, TakeCapture, cut_take
from demoforge_data.take.contents import Take
from demoforge_data.take.problems import ProblemCode
from demoforge_data.video.h264 import Image
from demoforge_record.bags.bag import ALWAYS, Bag
from demoforge_record.bags.decoding import decode as decode_record
from demoforge_record.bags.folders import is_same_take
from demoforge_record.bags.storage.base import BagError, BagRecord
from demoforge_record.take_builder.cameras import RigCameras
from demoforge_record.take_builder.channels import with_channels
from demoforge_record.take_builder.events import AnnouncedTake, AnnouncedTakes
from demoforge_ros import topics
from demoforge_ros.messages import decode
from demoforge_ros.topics import Topic

D = TypeVar("D", bound=Document)
Handlers = Mapping[Topic, Callable[[Any], object]]

_PRE_ROLL_NS = 2 * NS
# For samples that were stamped before the stop, and held up on their way.
_POST_ROLL_NS = 5 * NS
_CUT_OFF = ProblemCode.CUT_OFF.stored("the bag does not hold the take's stop")


def rig_namespaces(bag: Bag) -> list[str]:
    """List the namespaces of the rigs that a bag holds, such as `/` and `/left`."""
    name = f"/{topics.TAKE_EVENTS.name}"
    return sorted(topic.removesuffix(name) or "/" for topic in bag.types if topic.endswith(name))


def _choose_rig(bag: Bag, namespace: str | None) -> str:
    rigs = rig_namespaces(bag)
    if not rigs:
        raise BagError(f"{bag.path}: holds no {topics.TAKE_EVENTS.name}, and so no rig of ours.")
    if namespace is None and len(rigs) == 1:
        return rigs[0]
    if namespace is None or topics.full_namespace(namespace) not in rigs:
        raise BagError(f"{bag.path}: give --namespace as one of its rigs: {', '.join(rigs)}.")
    return topics.full_namespace(namespace)


class RigBag:
    """One rig's part of a bag. A bag that is given by its path must be whole.

    `namespace` chooses the rig, and is needed only if the bag holds several.
    """

    def __init__(self, bag: Bag | Path, namespace: str | None = None) -> None:
        self._bag = Bag(bag) if isinstance(bag, Path) else bag
        self._path = self._bag.path
        if isinstance(bag, Path) and self._bag.damage:
            raise BagError(str(self._bag.damage[0]))
        self._namespace = _choose_rig(self._bag, namespace).rstrip("/") + "/"
        self._cameras: dict[str, RigCameras] = {}
        """By take, of those that have been cut."""

    @cached_property
    def announced(self) -> dict[str, AnnouncedTake]:
        heard = AnnouncedTakes()
        for record in self._bag.records([self._namespace + topics.TAKE_EVENTS.name]):
            with suppress(DemoforgeError, AttributeError):
                event = TakeEvent.from_json(decode_record(record).data, "an event")
                heard.add(event, record.received_ns)
        return heard.takes

    def predates_bag(self, take: AnnouncedTake) -> bool:
        """Whether a take was over before the bag began. A late subscriber is still told of it."""
        return bool(take.end and take.end.stamp_ns < self._first_reading[0])

    def holds(self, name: str) -> bool:
        return any(is_same_take(name, recorded) for recorded in self.announced)

    def find(self, name: str) -> AnnouncedTake:
        """Find a take by its name, even if `merge` has given it another number since."""
        for recorded in (name, *self.announced):
            if recorded in self.announced and is_same_take(name, recorded):
                return self.announced[recorded]
        raise BagError(f"{self._path}: holds no start of a take named {name}.")

    def take(self, name: str) -> Take:
        """Cut a take out. A discard ends it as a stop does, since it can be undone."""
        found = self.find(name)
        try:
            return self._cut(found, name)
        except BagError:
            raise
        except DemoforgeError as error:
            cause = str(error)
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
            cause = f"its messages are not those of a demoforge rig ({error!r})"
        raise BagError(f"{self._path}: {name} cannot be built, as {cause}.")

    def frames(self, take: str, camera: str) -> Iterator[Image]:
        """Yield a real camera's images, in a take that has been cut."""
        return self._cameras[take].frames(camera)

    def write_videos(self, take: Take, folder: Path) -> Take:
        """Write the videos and the depth of its real cameras."""
        cameras = self._cameras.get(take.meta.take_name)
        return cameras.write_videos(take, folder) if cameras else take

    def play(self, handlers: Handlers, during: range = ALWAYS) -> Counter[str]:
        """Hand each message to its topic's handler. Counts those refused, by topic and cause."""
        by_name = {self._namespace + topic.name: handle for topic, handle in handlers.items()}
        streams = [self._namespace + topic.name for topic in handlers if not topic.latched]
        refused: Counter[str] = Counter()
        for records in (self._in_force(by_name, during), self._bag.records(streams, during)):
            for record in records:
                try:
                    by_name[record.topic.name](decode_record(record))
                except DemoforgeError as error:
                    refused[f"{record.topic.name.removeprefix(self._namespace)}, as {error}"] += 1
        return refused

    def _cut(self, found: AnnouncedTake, name: str) -> Take:
        start, (stamp_ns, received_ns) = found.start, self._first_reading
        # The start may have been heard late, from the topic's history.
        begin_ns = min(found.start_received_ns, start.stamp_ns + received_ns - stamp_ns)
        end_ns = found.end_received_ns or self._bag.last_ns
        stated_during = range(begin_ns - _PRE_ROLL_NS, end_ns + 1)
        sampled = range(
            stated_during.start, stated_during.stop + (_POST_ROLL_NS if found.end else 0)
        )
        sampled = ALWAYS if len(self.announced) == 1 else sampled
        capture = self._capture(stated_during, sampled)
        capture.problems += self._bag.problems(range(begin_ns, end_ns if found.end else end_ns + 1))
        cut_off = {"event": "stop", "stamp_ns": ALWAYS.stop, "problems": (_CUT_OFF,)}
        take = cut_take(capture, start, found.end or start.model_copy(update=cut_off))
        image_topics: list[str] = []
        if capture.setup and capture.setup.cameras:
            cameras = RigCameras(self._bag, capture.setup.cameras, sampled, take)
            self._cameras[name], image_topics = cameras, cameras.topics()
            take = cameras.added_to(take)
        if (setup := capture.setup) and setup.profile:
            take = with_channels(take, self._bag, self._namespace, setup.topics, sampled)
        problems = (*take.meta.problems, *found.noted(image_topics), *found.missing_ends(take.meta))
        stated = {"problems": problems, "take_name": name, "take_index": take_index(name)}
        return replace(take, meta=take.meta.model_copy(update=stated))

    @cached_property
    def _latched(self) -> list[BagRecord]:
        """Read all latched messages once: what is in force at a take may lie anywhere before it."""
        once = [topic.name for topic in topics.RECORDED_ONCE if topic.latched]
        for_an_arm = [topic for topic in topics.RECORDED_FOR_AN_ARM if topic.latched]
        names = once + [topic.of(arm).name for topic in for_an_arm for arm in self._arms]
        return list(self._bag.records({self._namespace + name for name in names}))

    def _in_force(self, names: Iterable[str], during: range) -> Iterator[BagRecord]:
        records = [record for record in self._latched if record.topic.name in names]
        yield from {r.topic.name: r for r in records if r.received_ns < during.start}.values()
        yield from (r for r in records if during.start <= r.received_ns < during.stop)

    @cached_property
    def _arms(self) -> dict[str, str]:
        """Each arm's topic of joint states."""
        arms = {}
        for topic in sorted(self._bag.counts):
            arm = topic.removeprefix(self._namespace).partition("/")[0]
            if topic == self._namespace + topics.JOINT_STATES.of(arm).name:
                arms[arm] = topic
        # A driver in a namespace of its own, such as a gripper's, also has joint states.
        commanded = {
            arm: topic
            for arm, topic in arms.items()
            if self._namespace + topics.COMMAND.of(arm).name in self._bag.types
        }
        return commanded or arms

    @cached_property
    def _first_reading(self) -> tuple[int, int]:
        """The stamp and the receive time of the bag's first joint state."""
        for record in self._bag.records(set(self._arms.values())):
            with suppress(DemoforgeError, AttributeError):
                return decode.stamp_ns(decode_record(record)), record.received_ns
        return 0, 0

    def _is_real(self, during: range) -> bool:
        """Tell whether a real arm's bridge was there. Any simulation was then another rig's."""
        names = [self._namespace + topics.SENSORS.of(arm).name for arm in self._arms]
        return any(self._in_force(names, during))

    def _arm_captures(self, during: range) -> dict[str, ArmCapture]:
        """Make each arm's capture, in the order of the simulator's state if there is one."""
        scenes = [] if self._is_real(during) else [self._namespace + topics.SIM_SCENE.name]
        for record in self._in_force(scenes, during):
            scene = SceneDocument.from_json(decode_record(record).data, record.topic.name)
            return {name: _described(arm) for name, arm in scene.task["robot"]["arms"].items()}
        if not self._arms:
            raise BagError(f"{self._path}: holds no {topics.JOINT_STATES.of('<arm>').name}.")
        first = {arm: next(self._bag.records([topic])) for arm, topic in self._arms.items()}
        return {
            arm: ArmCapture(tuple(name for name in decode_record(record).name if name != GRIPPER))
            for arm, record in first.items()
        }

    def _capture(self, stated_during: range, sampled: range) -> TakeCapture:
        """Collect a take's samples, and those documents that are not yet the next take's."""
        capture = TakeCapture(self._arm_captures(stated_during))

        def note_script(script: ScriptDocument) -> None:
            capture.script_seed = script.seed

        def note_policy(readiness: ReadinessDocument) -> None:
            capture.policy = readiness.name

        handlers = {
            topics.SETUP: documents(SetupDocument, partial(setattr, capture, "setup")),
            topics.POLICY_READINESS: documents(ReadinessDocument, note_policy),
            topics.SIM_SCENE: documents(SceneDocument, capture.scenes.append),
            topics.SCRIPT: documents(ScriptDocument, note_script),
            topics.SIM_STATE: lambda message: capture.add_state(decode.sim_state(message)),
        }
        if self._is_real(stated_during):
            del handlers[topics.SIM_SCENE], handlers[topics.SIM_STATE]
        for name, arm in capture.arms.items():
            handlers |= {topic.of(name): handle for topic, handle in _arm_handlers(arm).items()}
        texts = {t: handlers.pop(t) for t in list(handlers) if t.type == topics.SIM_SCENE.type}
        refused = self.play(texts, stated_during) + self.play(handlers, sampled)
        capture.problems += [
            f"ignored {count} message(s) on {why}" for why, count in refused.items()
        ]
        return capture


def documents(kind: type[D], handle: Callable[[D], object]) -> Callable[[Any], object]:
    """Wrap a handler of documents as one of String messages."""
    return lambda message: handle(kind.from_json(message.data, "its JSON"))


def _described(arm: dict[str, Any]) -> ArmCapture:
    fingers = (arm["gripper"] or {}).get("fingers", ())
    return ArmCapture(tuple(arm["joints"]), tuple(fingers), grips=bool(arm["gripper"]))


def _arm_handlers(arm: ArmCapture) -> Handlers:
    joints = partial(decode.joints, names=arm.joint_names, fingers=arm.finger_names)
    return {
        topics.LEADER: lambda message: arm.leader.add(joints(message)),
        topics.COMMAND: lambda message: arm.command.add(joints(message)),
        topics.JOINT_STATES: lambda message: arm.joints.add(joints(message)),
        topics.TCP_POSE: lambda message: arm.tcp.add(decode.pose(message)),
        topics.TARGET_POSE: lambda message: arm.target.add(decode.pose(message)),
        topics.WRENCH: lambda message: arm.wrench.add(decode.wrench(message)),
        topics.CONTROL_STATE: lambda message: arm.add_report(decode.control(message)),
        topics.SENSORS: documents(SensorsDocument, arm.describe_sensors),
        topics.LEADER_INFO: documents(LeaderDocument, partial(setattr, arm, "leader_info")),
        topics.CONTROL_SNAPSHOT: documents(ControllerDocument, partial(setattr, arm, "controller")),
    }
