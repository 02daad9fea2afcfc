"""Runs the controller again from a take's bag, and compares its commands with the take's."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from demoforge_control.controller.core import VERSION
from demoforge_control.controller.replay import replay_commands
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import ControllerDocument
from demoforge_core.streams.samples import NS, ControlSample, GoalSample, JointSample
from demoforge_core.streams.series import JointStream
from demoforge_data.take.contents import Take
from demoforge_record.take_builder.rig_bag import RigBag, documents
from demoforge_ros import topics
from demoforge_ros.messages import decode


class ControllerVersionError(DemoforgeError):
    """The bag was recorded with another controller, which this one cannot stand in for."""

    def __init__(self, version: int) -> None:
        super().__init__(f"the bag's controller is version {version}, and this one is {VERSION}")
        self.version = version


def command_error(bag: Path, take: Take, arm: str) -> float:
    """Replay the controller, and give the largest difference in any joint, in radians.

    Raises:
        ControllerVersionError: If the bag's snapshots are of another version.
    """
    recorded, joints = take.arms[arm].command, take.arms[arm].joints
    snapshots: list[ControllerDocument] = []
    ticks: list[ControlSample] = []
    leader: dict[int, JointSample | GoalSample] = {}
    follower: dict[int, JointSample] = {}
    actions: dict[int, JointSample] = {}

    names = take.meta.arms[arm]

    def keep(samples: dict[int, Any], message: Any) -> None:
        sample = decode.joints(message, names.joint_names, names.finger_names)
        samples.setdefault(sample.stamp_ns, sample)

    RigBag(bag).play(
        {
            topics.CONTROL_SNAPSHOT.of(arm): documents(ControllerDocument, snapshots.append),
            topics.CONTROL_STATE.of(arm): lambda message: ticks.append(decode.control(message)),
            topics.LEADER.of(arm): partial(keep, leader),
            topics.GOAL.of(arm): lambda m: leader.setdefault(decode.stamp_ns(m), decode.goal(m)),
            topics.JOINT_STATES.of(arm): partial(keep, follower),
            topics.POLICY_ACTION.of(arm): partial(keep, actions),
        }
    )
    for snapshot in snapshots:
        if snapshot.controller_version != VERSION:
            raise ControllerVersionError(snapshot.controller_version)
    # The take's own stamps are seconds, which round. The bag has the very nanosecond.
    about_ns = take.meta.started_at.timestamp() * NS
    snapshots.sort(key=lambda snapshot: (snapshot.stamp_ns, snapshot.state["tunings"]))
    earlier = [snapshot for snapshot in snapshots if snapshot.stamp_ns < about_ns]
    if not (earlier and recorded and joints and follower):
        raise DemoforgeError(f"{bag}: holds no state of {arm}'s controller from before the take.")
    # A second real arm reports at its own times, so its first row is not at the start.
    first_ns = round(joints.t[0] * NS)
    start_ns = min(follower, key=lambda stamp_ns: abs(stamp_ns - about_ns - first_ns)) - first_ns
    end_ns = start_ns + round(recorded.t[-1] * NS)
    wanted = (tick for tick in ticks if tick.stamp_ns <= end_ns)
    later = snapshots[len(earlier) :]
    commands = list(replay_commands(earlier[-1], wanted, leader, follower, actions, later))
    stream = JointStream(
        np.array([command.stamp_ns - start_ns for command in commands]) / NS,
        np.array([command.position for command in commands]),
    )
    return float(abs(stream.held_at(recorded.t).position - recorded.position).max())
