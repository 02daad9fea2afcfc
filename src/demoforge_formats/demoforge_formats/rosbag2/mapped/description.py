"""What a bag's `robot_description` says about the joints."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from xml.etree import ElementTree

from demoforge_record.bags.bag import Bag
from demoforge_record.bags.decoding import UndecodableError, decode


@dataclass
class DescribedJoints:
    chains: list[tuple[str, ...]] = field(default_factory=list)
    """Each run of driven joints that does not branch, from the base outward."""
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)
    mimics: set[str] = field(default_factory=set)
    """The joints that only follow another."""


def described_joints(bag: Bag) -> DescribedJoints:
    """Read every URDF in a bag. One that cannot be read says nothing."""
    topics = [
        name
        for name, kind in bag.types.items()
        if name.endswith("robot_description") and kind == "std_msgs/msg/String"
    ]
    described = DescribedJoints()
    for record in {record.topic.name: record for record in bag.records(topics)}.values():
        with suppress(UndecodableError, ElementTree.ParseError, ValueError):
            _add(described, ElementTree.fromstring(decode(record).data).findall("joint"))
    return described


def _add(described: DescribedJoints, joints: list[ElementTree.Element]) -> None:
    driven = []
    for joint in joints:
        name, limit = joint.get("name", ""), joint.find("limit[@lower][@upper]")
        if limit is not None:
            described.limits[name] = float(limit.attrib["lower"]), float(limit.attrib["upper"])
        if joint.find("mimic") is not None:
            described.mimics.add(name)
        elif joint.get("type") != "fixed":
            driven.append(joint)
    by_child = {_link(joint, "child"): joint for joint in joints}
    next_joints = defaultdict(list)
    for joint in driven:
        next_joints[_driven_parent(joint, by_child, driven)].append(joint.get("name", ""))
    for parent, names in list(next_joints.items()):
        for name in names if parent is None or len(names) > 1 else ():
            chain = [name]
            while len(following := next_joints[chain[-1]]) == 1 and following[0] not in chain:
                chain += following
            described.chains.append(tuple(chain))


def _driven_parent(
    joint: ElementTree.Element,
    by_child: dict[str, ElementTree.Element],
    driven: list[ElementTree.Element],
) -> str | None:
    """Name the nearest driven joint on the way to the base."""
    # Bounded, since a damaged description may hold a loop.
    for _ in by_child:
        if (parent := by_child.get(_link(joint, "parent"))) is None:
            return None
        if parent in driven:
            return parent.get("name")
        joint = parent
    return None


def _link(joint: ElementTree.Element, end: str) -> str:
    return next((each.get("link", "") for each in joint.findall(end)), "")
