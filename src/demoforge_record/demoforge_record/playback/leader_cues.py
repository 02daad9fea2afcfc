"""What the operator did besides moving the leader. A bag holds no service calls, only effects."""

from dataclasses import dataclass

from demoforge_core.streams.documents import SceneDocument
from demoforge_core.streams.samples import Request
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.decoding import decode as decode_record
from demoforge_record.bags.storage.base import BagError, BagRecord
from demoforge_ros import topics
from demoforge_ros.messages import decode

_LEADER = topics.LEADER.name.removeprefix("{}")


@dataclass(frozen=True)
class ServiceCue:
    service: str


@dataclass(frozen=True)
class Reset:
    number: int
    """Of the reset that drew the recorded layout."""


def leader_namespace(bag: Bag) -> tuple[str, list[str]]:
    """Find the rig's namespace, which ends in a slash, and the arms with a leader."""
    places = [n.removesuffix(_LEADER).rpartition("/") for n in bag.counts if n.endswith(_LEADER)]
    if len({namespace for namespace, _, _ in places}) != 1:
        raise BagError(
            f"{bag.path}: --leader needs one rig's {topics.LEADER.of('<arm>').name}. "
            f"Topics: {', '.join(sorted(bag.counts)) or 'none'}."
        )
    return f"{places[0][0]}/", [arm for _, _, arm in places]


class LeaderCues:
    """Infers the operator's service calls from a bag's records, given in order.

    Without `control_state`, an arm is engaged at the start.
    """

    def __init__(self, bag: Bag) -> None:
        self.namespace, arms = leader_namespace(bag)
        at = self.namespace
        self.leaders = {at + topics.LEADER.of(arm).name: arm for arm in arms}
        self.scene = at + topics.SIM_SCENE.name
        # With `take/script`, a take that is recorded meanwhile is not taken for a person's.
        others = [t.of(arm) for t in (topics.LEADER_INFO, topics.DEADMAN) for arm in arms]
        self.published = {*self.leaders, *(at + t.name for t in (*others, topics.SCRIPT))}
        states = {at + topics.CONTROL_STATE.of(arm).name: arm for arm in arms}
        self._states = {name: arm for name, arm in states.items() if bag.counts[name]}
        self.watched = {*self._states, self.scene}
        self._heard: set[str] = set()
        self._engaged: set[str] = set()

    def follow(self, record: BagRecord) -> ServiceCue | Reset | None:
        name = record.topic.name
        if name == self.scene:
            return Reset(SceneDocument.from_json(decode_record(record).data, name).resets)
        if arm := self.leaders.get(name):
            self._heard.add(arm)
            return None if arm in self._states.values() else self._change(arm, engaged=True)
        if (arm := self._states.get(name, "")) not in self._heard:
            return None
        tick = decode.control(decode_record(record))
        if tick.request == Request.RECLUTCH and tick.mode.engaged and arm in self._engaged:
            return ServiceCue(self.namespace + topics.RECLUTCH.format(arm))
        return self._change(arm, tick.mode.engaged)

    def finish(self) -> list[ServiceCue]:
        """Give the calls that disengage every arm, ready for the bag to begin again."""
        self._heard.clear()
        return [call for arm in sorted(self._engaged) if (call := self._change(arm, False))]

    def _change(self, arm: str, engaged: bool) -> ServiceCue | None:
        if engaged == (arm in self._engaged):
            return None
        self._engaged ^= {arm}
        return ServiceCue(
            self.namespace + (topics.ENGAGE if engaged else topics.DISENGAGE).format(arm)
        )
