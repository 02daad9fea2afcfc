"""Runs a controller again from what it published, and from the samples that it consumed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.controller.core import Controller
from demoforge_control.controller.tick import TickInputs
from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import ControllerDocument
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import ControlSample, GoalSample, JointSample

# Only whether there was a fault decides a command, so its text is not in a tick's report.
_FAULT = Refusal(RefusalCode.NOT_READY, "as recorded")


def replay_commands(
    snapshot: ControllerDocument,
    ticks: Iterable[ControlSample],
    leader: Mapping[int, JointSample | GoalSample],
    follower: Mapping[int, JointSample],
    actions: Mapping[int, JointSample] = MappingProxyType({}),
    later: Iterable[ControllerDocument] = (),
) -> Iterator[JointSample]:
    """Yield the command of each tick after the snapshot.

    Args:
        leader, follower, actions: The recorded samples, by stamp.
        later: The snapshots that the controller took each time that it was tuned.
    """
    tunings: dict[int, list[ControllerDocument]] = defaultdict(list)
    for each in sorted(later, key=lambda each: each.state["tunings"]):
        tunings[each.state["tick"]].append(each)
    controller = Controller.restore(snapshot)
    number = snapshot.state["tick"]
    streams: dict[str, Mapping[int, Any]] = {
        "leader": leader,
        "follower": follower,
        "action": actions,
    }
    consumed = {stream: snapshot.state[f"{stream}_stamp_ns"] for stream in streams}

    def if_new(stream: str, stamp_ns: int) -> Any:
        if stamp_ns == consumed[stream]:
            return None
        if stamp_ns not in streams[stream]:
            raise DemoforgeError(f"the {stream}'s sample stamped {stamp_ns} was not recorded.")
        consumed[stream] = stamp_ns
        return streams[stream][stamp_ns]

    for tick in ticks:
        if tick.tick <= number:
            continue
        if tick.tick != number + 1:
            raise DemoforgeError(f"the controller's tick {number + 1} was not recorded.")
        for tuned in tunings.get(number, ()):
            controller.tune(parse(ControllerConfig, tuned.config, "a controller's snapshot"))
        number, heard = tick.tick, if_new("leader", tick.leader_stamp_ns)
        inputs = TickInputs(
            stamp_ns=tick.stamp_ns,
            pos_scale=tick.next_pos_scale,
            leader=heard if isinstance(heard, JointSample) else None,
            goal=heard if isinstance(heard, GoalSample) else None,
            follower=if_new("follower", tick.follower_stamp_ns),
            leader_age_s=tick.leader_age_s,
            follower_age_s=tick.follower_age_s,
            request=tick.request,
            deadman_held=tick.deadman_held,
            action=if_new("action", tick.action_stamp_ns),
            follower_fault=None if tick.follower_ready else _FAULT,
            policy_fault=None if tick.policy_ready else _FAULT,
            second_publisher=_FAULT if tick.second_publisher else None,
            follower_contested=tick.follower_contested,
            other_arm_fault=_FAULT if tick.other_arm_fault else None,
            obstacle=(lambda _: _FAULT) if tick.too_near else None,
        )
        if command := controller.step(inputs).command:
            yield command
