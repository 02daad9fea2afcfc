"""The recorder's subscriptions: what has arrived, what was lost, and who is silent."""

import math
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import itemgetter

from demoforge_core.config.real_cameras import COMPRESSED, COMPRESSED_DEPTH, RealCamera, info_beside
from demoforge_core.errors import DemoforgeError
from demoforge_core.profile import Profile
from demoforge_core.robot.description import RobotDescription
from demoforge_core.streams.documents import CameraTopics
from demoforge_core.streams.limits import MAX_SILENCE_S
from demoforge_record.bags.definitions import message_definition
from demoforge_record.bags.writers import BagTopic, RawMessage
from demoforge_record.recorder.recent_messages import Arrivals, RecentMessages
from demoforge_record.recorder.watch.stream import StreamKind, WatchedStream
from demoforge_record.recorder.watch.tick_counter import TickCounter
from demoforge_ros import topics
from demoforge_ros.messages.qos import qos_profile
from demoforge_ros.node.base import RigNode
from demoforge_ros.node.polled import Feed, Polled
from demoforge_ros.topics import Delivery, Topic

# In the order in which to name them: the controller is silent until the arm reports.
_PEERS = {
    topics.JOINT_STATES: "sim_bridge or the arm's driver",
    topics.TCP_POSE: "sim_bridge or the arm's driver",
    topics.WRENCH: "sim_bridge or the arm's driver",
    topics.SENSORS: "the arm's bridge",
    topics.COMMAND: "the controller",
    topics.TARGET_POSE: "the controller",
    topics.CONTROL_STATE: "the controller",
    topics.LEADER: "the leader",
    topics.LEADER_INFO: "the leader",
    topics.SIM_STATE: "sim_bridge",
    topics.SIM_SCENE: "sim_bridge",
    topics.SCRIPT: "scripted_operator",
    topics.SETUP: "the recorder itself",
    topics.POLICY_READINESS: "policy_runner",
}
_ESSENTIAL = (topics.JOINT_STATES, topics.COMMAND)
# The other streams come from the same callbacks as these, and would tell of each stall again.
_WATCHED = {
    topics.JOINT_STATES: StreamKind.JOINTS,
    topics.TCP_POSE: StreamKind.SENSOR,
    topics.WRENCH: StreamKind.SENSOR,
    topics.COMMAND: StreamKind.COMMAND,
    topics.CONTROL_STATE: StreamKind.CONTROL_STATE,
    topics.CONTROL_SNAPSHOT: StreamKind.SNAPSHOT,
    topics.LEADER: StreamKind.LEADER,
}
# A controller is replayed from its last snapshot before the take, and needs its inputs since then.
# The rest allows for the sample that it held at that moment, and for a late tick.
_LEAD_S = topics.SNAPSHOT_PERIOD_S + 0.15
_RIVAL_ECHO_S = 2.0
_FRAMES_QUEUED = 150


@dataclass
class RecordedTopic:
    """One topic that goes into the bags, with its subscription and how it is judged."""

    peer: str
    """Empty for a topic that speaks only now and then, so that no take waits for it."""
    stored: BagTopic
    polled: Polled | None
    essential: bool
    silence_s: float = MAX_SILENCE_S
    feed: Feed | None = None
    watched_as: StreamKind | None = None
    arm: str = ""
    rate_hz: float | None = None
    ticks: TickCounter | None = None

    @property
    def name(self) -> str:
        return self.polled.topic.name if self.polled else self.stored.name


class RecorderSubscriptions:
    """Subscribes to all that a take records, and feeds it to `recent`."""

    def __init__(
        self,
        node: RigNode,
        robot: RobotDescription,
        cameras: Mapping[str, RealCamera],
        profile: Profile | None = None,
    ) -> None:
        self._node, self._robot = node, robot
        self._simulated = node.get_parameter("use_sim_time").value
        self.recent = RecentMessages(self._arrivals, node.now_ns)
        kinds = [(kind, arm) for arm in robot.arms for kind in topics.RECORDED_FOR_AN_ARM]
        kinds += [(kind, "") for kind in topics.RECORDED_ONCE if kind != topics.TAKE_EVENTS]
        kinds += [(kind, "") for kind in topics.RECORDED_WITH_A_PROFILE if profile]
        kinds.sort(key=lambda pair: [*_PEERS, pair[0]].index(pair[0]))
        self._rival_s = -math.inf
        self._all = [self._own(kind, arm) for kind, arm in kinds]
        self.cameras = {name: self._camera(name, camera) for name, camera in cameras.items()}
        wanted = profile.record.topics if profile else ()
        self.extras = tuple(dict.fromkeys(map(node.resolve_topic_name, wanted)))
        self._unfound = [
            name
            for name in self.extras
            if all(name != recorded.stored.name for recorded in self._all)
        ]

    def stored(self, topic: Topic) -> BagTopic:
        """Describe a topic as a bag stores it."""
        # A missing definition is refused now rather than in the first take.
        message_definition(topic.type)
        # A bag keeps the names of the topic table, so it becomes a take however they are remapped.
        name = self._node.resolve_topic_name(topic.name, only_expand=True)
        return BagTopic(name, topic.type, topic.latched, qos_profile(topic).depth)

    def look_for_feeds(self, recording: bool) -> None:
        """Subscribe to the cameras and extra topics that have appeared.

        During a take, a camera stays on the topic that it began on.
        """
        for name in self._unfound.copy():
            if offers := self._node.get_publishers_info_by_topic(name):
                self._unfound.remove(name)
                self._add_extra(Topic(name, offers[0].topic_type))
        for recorded in self._all:
            if (feed := recorded.feed) and not (recording and recorded.polled) and feed.look():
                assert feed.polled
                recorded.polled = feed.polled
                latched = not recorded.peer and feed.polled.is_latched
                recorded.stored = replace(self.stored(feed.polled.topic), latched=latched)

    def note_rival(self) -> None:
        """Note that another rig is publishing now."""
        self._rival_s = time.monotonic()

    def awaited(self) -> RecordedTopic | None:
        """Find the first topic that a take has to wait for."""
        return next(filter(self._is_awaited, self._all), None)

    def watched(self) -> list[WatchedStream]:
        """List the streams that a take is judged by."""
        return [
            WatchedStream(
                recorded.stored,
                recorded.watched_as,
                recorded.peer,
                recorded.name,
                recorded.arm,
                tuple(self._robot.arms[recorded.arm].joints) if recorded.arm else (),
                recorded.rate_hz,
                recorded.silence_s,
            )
            for recorded in self._all
            if recorded.watched_as
        ]

    def counts_every_loss(self) -> bool:
        return all(recorded.polled.is_numbered for recorded in self._all if recorded.polled)

    def forget_the_departed(self) -> None:
        """Drop the latched messages whose publishers have gone.

        Otherwise a person's take could be labelled as scripted.
        """
        for recorded in self._all:
            if recorded.polled and not recorded.polled.publishers():
                self.recent.unlatch(recorded.stored)

    def close(self) -> None:
        for recorded in self._all:
            if recorded.polled:
                recorded.polled.close()

    def _own(self, kind: Topic, arm: str) -> RecordedTopic:
        topic = kind.of(arm)
        # With a queue of one, a latched message could replace another that has not been read.
        queued = replace(topic, delivery=Delivery.HISTORY) if topic.latched else topic
        return RecordedTopic(
            _PEERS.get(kind, ""),
            self.stored(topic),
            Polled(self._node, queued),
            essential=kind in _ESSENTIAL,
            watched_as=_WATCHED.get(kind),
            arm=arm,
            ticks=TickCounter() if kind == topics.CONTROL_STATE else None,
        )

    def _add_extra(self, topic: Topic) -> None:
        try:
            stored, feed = self.stored(topic), Feed(self._node, [topic], qos_profile(topic).depth)
        except DemoforgeError as error:
            self._node.get_logger().error(f"{topic.name} is not recorded: {error}")
        else:
            self._all.append(RecordedTopic("", stored, None, essential=False, feed=feed))

    def _camera(self, name: str, camera: RealCamera) -> CameraTopics:
        def feed(peer: str, kind: StreamKind | None, *choices: Topic) -> None:
            recorded = RecordedTopic(
                peer,
                self.stored(choices[-1]),
                polled=None,
                essential=bool(peer),
                silence_s=max(MAX_SILENCE_S, 3 / camera.fps),
                feed=Feed(self._node, choices, _FRAMES_QUEUED),
                watched_as=kind,
                # A camera's depth may have a rate of its own.
                rate_hz=camera.fps if kind == StreamKind.COLOUR else None,
            )
            self._all.append(recorded)

        resolve = self._node.resolve_topic_name
        image, depth = resolve(camera.image), resolve(camera.depth) if camera.depth else ""
        info = resolve(camera.info) if camera.info else info_beside(image)
        feed(f"the camera {name}", StreamKind.COLOUR, *topics.image_choices(image, COMPRESSED))
        if depth:
            choices = topics.image_choices(depth, COMPRESSED_DEPTH)
            feed(f"the depth of {name}", StreamKind.DEPTH, *choices)
        depth_info = info_beside(depth) if depth else ""
        for topic in dict.fromkeys(filter(None, (info, depth_info))):
            feed("", None, Topic(topic, topics.CAMERA_INFO))
        return CameraTopics(
            fps=camera.fps, image=image, info=info, depth=depth, depth_info=depth_info
        )

    def _is_awaited(self, recorded: RecordedTopic) -> bool:
        if not recorded.peer:
            return False
        heard = self.recent.has_delivered(recorded.stored)
        if recorded.stored.latched:
            return not heard and self._is_offered(recorded)
        if heard and recorded.arm and self.recent.flowing_s(recorded.stored) < _LEAD_S:
            return True
        silence_s = self.recent.silence_s(recorded.stored)
        # A stream that went silent when another rig left was that rig's.
        was_ours = heard and silence_s + _RIVAL_ECHO_S < time.monotonic() - self._rival_s
        expected = recorded.essential or was_ours
        return silence_s > recorded.silence_s and (expected or self._is_offered(recorded))

    def _is_offered(self, recorded: RecordedTopic) -> bool:
        return bool(self._node.count_publishers(self._node.resolve_topic_name(recorded.name)))

    def _arrivals(self) -> Arrivals:
        messages: list[RawMessage] = []
        lost: Counter[str] = Counter()
        for recorded in self._all:
            if polled := recorded.polled:
                stored, taken = recorded.stored, polled.take()
                messages += [(stored, arrived_ns, data) for arrived_ns, data in taken]
                is_stream = recorded.peer and not stored.latched
                if taken and is_stream and (count := _count_losses(recorded, polled, taken)):
                    lost[stored.name] = count
        messages.sort(key=itemgetter(1))
        if self._simulated or (messages and not messages[0][1]):
            now_ns = self._node.now_ns()
            messages = [(topic, now_ns, data) for topic, _, data in messages]
        return Arrivals(messages, lost)


def _count_losses(recorded: RecordedTopic, polled: Polled, taken: list[tuple[int, bytes]]) -> int:
    """Count the messages that are missing before or among these, as well as DDS allows."""
    if polled.is_numbered:
        count, polled.lost = polled.lost, 0
        return count
    if recorded.ticks:
        return recorded.ticks.count_missing(len(taken), taken[-1][1])
    return polled.reported_losses()
