"""Sorts the joints of one topic into arms, by the best evidence that the bag has."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from demoforge_formats.rosbag2.mapped.description import DescribedJoints
from demoforge_formats.rosbag2.mapped.names import SIDES, is_of_the_body, may_be_an_arms, words
from demoforge_formats.rosbag2.mapped.sampling import TopicSample

_FEWEST_JOINTS = 3
_MOST_JOINTS = 7


@dataclass(frozen=True)
class JointSet:
    names: tuple[str, ...]
    marks: frozenset[str] = frozenset()
    """The words of the joints' names that tell them from another arm's."""
    doubt: str = ""


def joint_sets(
    names: Sequence[str], samples: Sequence[TopicSample], described: DescribedJoints
) -> list[JointSet]:
    """Find the arms among a topic's joints.

    A trajectory controller's joints come first, then the description's chains, and then names.
    """
    controlled = [
        group
        for sample in samples
        if "/JointTrajectory" in sample.type
        for group in sample.joint_groups
    ]
    left = [name for name in names if may_be_an_arms(name) and name not in described.mimics]
    stated = []
    for group in (*controlled, *described.chains):
        own = tuple(name for name in group if name in left)
        if len(own) >= _FEWEST_JOINTS and not _spans_two_arms(own):
            stated.append(own)
            left = [name for name in left if name not in own]
    found = [JointSet(own, _common_words(own)) for own in stated]
    if not stated or len(left) >= _FEWEST_JOINTS:
        found += _by_names(left, with_a_body=any(map(is_of_the_body, names)))
    if len(found) > 1:
        return found
    return [JointSet(only.names, only.marks.intersection(SIDES), only.doubt) for only in found]


def _by_names(names: Sequence[str], with_a_body: bool) -> Iterator[JointSet]:
    groups = _sides(names) or _twins(names) or {"": tuple(names)}
    for mark, own in groups.items():
        doubt = ""
        if with_a_body or not _FEWEST_JOINTS <= len(own) <= _MOST_JOINTS:
            doubt = (
                "its joints are chosen by their names, since no robot_description or "
                "trajectory controller in the bag says which are the arm's"
            )
        if own:
            yield JointSet(own, frozenset(words(mark)), doubt)


def _sides(names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    sides = {side: tuple(name for name in names if side in words(name)) for side in SIDES}
    return {side: own for side, own in sides.items() if own}


def _twins(names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Find arms whose joints' names differ in one word, as `robot1_elbow` and `robot2_elbow` do."""
    split = {name: name.replace("/", "_").split("_") for name in names}
    for place in range(min(map(len, split.values()), default=0)):
        groups, rests = defaultdict(list), defaultdict(set)
        for name, parts in split.items():
            groups[parts[place]].append(name)
            rests[parts[place]].add((*parts[:place], *parts[place + 1 :]))
        first, *others = rests.values()
        if others and len(first) >= _FEWEST_JOINTS and all(rest == first for rest in others):
            return {mark: tuple(own) for mark, own in groups.items()}
    return {}


def _spans_two_arms(names: Sequence[str]) -> bool:
    return len(_sides(names) or _twins(names)) > 1


def _common_words(names: Sequence[str]) -> frozenset[str]:
    return frozenset(set.intersection(*map(words, names)))
