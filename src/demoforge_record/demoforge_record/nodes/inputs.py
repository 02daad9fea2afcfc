"""The recorder's subscriptions: what has arrived, what was lost, and who is silent."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from operator import itemgetter

from demoforge_core.documents import CameraTopics
from demoforge_core.errors import DemoforgeError
from demoforge_core.profile import Profile
from demoforge_core.real_cameras import COMPRESSED, COMPRESSED_DEPTH, RealCamera, info_beside
from demoforge_record.bags.definitions import message_definition
from demoforge_record.bags.writers import BagTopic, RawMessage
from demoforge_record.traffic import Arrivals, Traffic
from demoforge_ros import topics
from demoforge_ros.node import RigNode
from demoforge_ros.polled import Feed, Polled
from demoforge_ros.qos import qos_profile
from demoforge_ros.topics import Delivery, Topic

# In the order in which to name them: the controller is silent until the arm reports.
_PEERS = {
    topics.JOINT_STATES: "sim_bridge or the arm's driver",
    topics.TCP_POSE: "sim_bridge or the arm's driver",
    topics.WRENCH: "sim_bridge or the arm's driver",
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
_SILENCE_S = 0.5
# A controller is replayed from a snapshot up to 0.25 s before the take, and needs its inputs since.
_LEAD_S = 0.4
_FRAMES_QUEUED = 150


@dataclass
class Input:
    peer: str
    """Empty for a topic that speaks only now and then, so that no take waits for it."""
    stored: BagTopic
    polled: Polled | None
    essential: bool
    silence_s: float = _SILENCE_S
    feed: Feed | None = None

    @property
    def name(self) -> str:
        return self.polled.topic.name if self.polled else self.stored.name


class Inputs:
    def __init__(
        self,
        node: RigNode,
        arms: Iterable[str],
        cameras: Mapping[str, RealCamera],
        profile: Profile | None = None,
    ) -> None:
        self._node = node
        self._simulated = node.get_parameter("use_sim_time").value
        self.traffic = Traffic(self._arrivals, node.now_ns)
        kinds = [(kind, kind.of(arm)) for arm in arms for kind in topics.RECORDED_FOR_AN_ARM]
        kinds += [(kind, kind) for kind in topics.RECORDED_ONCE if kind != topics.TAKE_EVENTS]
        kinds += [(kind, kind) for kind in topics.RECORDED_WITH_A_PROFILE if profile]
        kinds.sort(key=lambda pair: [*_PEERS, pair[0]].index(pair[0]))
        self._all = [self._own(kind, topic) for kind, topic in kinds]
        self.cameras = {name: self._camera(name, camera) for name, camera in cameras.items()}
        wanted = profile.record.topics if profile else ()
        self.extras = tuple(dict.fromkeys(map(node.resolve_topic_name, wanted)))
        self._unfound = [
            name for name in self.extras if all(name != source.stored.name for source in self._all)
        ]

    def stored(self, topic: Topic) -> BagTopic:
        # A missing definition is refused now rather than in the first take.
        message_definition(topic.type)
        # A bag keeps the names of the topic table, so it becomes a take however they are remapped.
        name = self._node.resolve_topic_name(topic.name, only_expand=True)
        return BagTopic(name, topic.type, topic.latched, qos_profile(topic).depth)

    def look_for_feeds(self, recording: bool) -> None:
        """During a take, a camera stays on the topic that it began on."""
        for name in self._unfound.copy():
            if offers := self._node.get_publishers_info_by_topic(name):
                self._unfound.remove(name)
                self._add_extra(Topic(name, offers[0].topic_type))
        for source in self._all:
            if (feed := source.feed) and not (recording and source.polled) and feed.look():
                assert feed.polled
                source.polled = feed.polled
                latched = not source.peer and feed.polled.is_latched
                source.stored = replace(self.stored(feed.polled.topic), latched=latched)

    def awaited(self) -> Input | None:
        """The first that a take has to wait for."""
        return next(filter(self._is_awaited, self._all), None)

    def flowing(self) -> list[Input]:
        streams = (source for source in self._all if source.peer and not source.stored.latched)
        return [source for source in streams if not self.is_silent(source)]

    def is_silent(self, source: Input) -> bool:
        return self.traffic.silence_s(source.stored) > source.silence_s

    def forget_the_departed(self) -> None:
        """A latched message goes with its publisher, or a person's take would say scripted."""
        for source in self._all:
            if source.polled and not source.polled.publishers():
                self.traffic.unlatch(source.stored)

    def close(self) -> None:
        for source in self._all:
            if source.polled:
                source.polled.close()

    def _own(self, kind: Topic, topic: Topic) -> Input:
        # With a queue of one, a latched message could replace another that has not been read.
        queued = replace(topic, delivery=Delivery.HISTORY) if topic.latched else topic
        polled = Polled(self._node, queued)
        return Input(_PEERS.get(kind, ""), self.stored(topic), polled, kind in _ESSENTIAL)

    def _add_extra(self, topic: Topic) -> None:
        try:
            stored, feed = self.stored(topic), Feed(self._node, [topic], qos_profile(topic).depth)
        except DemoforgeError as error:
            self._node.get_logger().error(f"{topic.name} is not recorded: {error}")
        else:
            self._all.append(Input("", stored, None, essential=False, feed=feed))

    def _camera(self, name: str, camera: RealCamera) -> CameraTopics:
        def feed(peer: str, *choices: Topic) -> None:
            silence_s = max(_SILENCE_S, 3 / camera.fps)
            found = Feed(self._node, choices, _FRAMES_QUEUED)
            self._all.append(
                Input(peer, self.stored(choices[-1]), None, bool(peer), silence_s, found)
            )

        resolve = self._node.resolve_topic_name
        image, depth = resolve(camera.image), resolve(camera.depth) if camera.depth else ""
        info = resolve(camera.info) if camera.info else info_beside(image)
        feed(f"the camera {name}", *topics.image_choices(image, COMPRESSED))
        if depth:
            feed(f"the depth of {name}", *topics.image_choices(depth, COMPRESSED_DEPTH))
        depth_info = depth and info_beside(depth)
        for topic in dict.fromkeys(filter(None, (info, depth_info))):
            feed("", Topic(topic, topics.CAMERA_INFO))
        return CameraTopics(
            fps=camera.fps, image=image, info=info, depth=depth, depth_info=depth_info
        )

    def _is_awaited(self, source: Input) -> bool:
        if not source.peer:
            return False
        heard = self.traffic.has_delivered(source.stored)
        if source.stored.latched:
            return not heard and self._is_offered(source)
        if heard and self.traffic.known_s(source.stored) < _LEAD_S:
            return True
        return self.is_silent(source) and (source.essential or heard or self._is_offered(source))

    def _is_offered(self, source: Input) -> bool:
        return bool(self._node.count_publishers(self._node.resolve_topic_name(source.name)))

    def _arrivals(self) -> Arrivals:
        messages: list[RawMessage] = []
        lost: Counter[str] = Counter()
        for source in self._all:
            if polled := source.polled:
                stored = source.stored
                messages += [(stored, arrived_ns, data) for arrived_ns, data in polled.take()]
                if polled.lost and source.peer and not stored.latched:
                    lost[stored.name] = polled.lost
                polled.lost = 0
        messages.sort(key=itemgetter(1))
        if self._simulated or (messages and not messages[0][1]):
            now_ns = self._node.now_ns()
            messages = [(topic, now_ns, data) for topic, _, data in messages]
        return Arrivals(messages, lost)
