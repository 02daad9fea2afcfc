"""One mapped arm. As in the recorder, commands are held onto the rows of its joint states."""

from collections.abc import Iterator

import numpy as np

from demoforge_core.geometry.pose_arrays import continuous
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import GripperStream, JointStream, VectorStream
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.units.conversion import between, closure, converted
from demoforge_data.take.units.stated import ArmUnits, GripperEnds
from demoforge_formats.rosbag2.mapped.mapping import (
    ArmMapping,
    Clock,
    GripperFeed,
    JointFeed,
    NumberFeed,
)
from demoforge_formats.rosbag2.mapped.span import MAX_DURATION_S, TakeInterval
from demoforge_formats.rosbag2.mapped.tracks import Pick, TopicSamples, pick_joints, pick_vector
from demoforge_formats.rosbag2.mapped.trajectory import TRAJECTORY, TrajectorySamples
from demoforge_formats.rosbag2.mapped.units import arm_units

_GRIPPER_OVERSHOOT = 0.1
_GRIPPER_FIELDS = {"gripper": "position", "gripper_command": "command"}


class MappedArm:
    def __init__(self, name: str, mapping: ArmMapping, clock: Clock, types: dict[str, str]) -> None:
        """Prepare to gather an arm's streams. `types` are the bag's, by topic."""
        self.joint_names, self._name, self._base_pose = mapping.joint_names, name, mapping.base_pose
        self.tracks = {
            stream: TopicSamples(f"arms.{name}.{stream}", feed, clock, self._pick(stream, feed))
            for stream, feed in mapping.feeds().items()
        }
        if (feed := mapping.command) and types[feed.topic] == TRAJECTORY and not feed.field:
            names = feed.joint_names or self.joint_names
            self.tracks["command"] = TrajectorySamples(f"arms.{name}.command", feed, clock, names)

    def steady_tracks(self) -> list[TopicSamples]:
        """List the tracks that must run throughout, with the joints first.

        A gripper's command and a trajectory are often sent only when something is to move.
        """
        return [
            track
            for stream, track in self.tracks.items()
            if track.feed.tolerance_s
            or not (stream == "gripper_command" or isinstance(track, TrajectorySamples))
        ]

    def raw_streams(self, span: TakeInterval, problems: list[str]) -> ArmStreams:
        """Cut the arm's streams, in the bag's own units."""
        own = {stream: span.within(track) for stream, track in self.tracks.items()}
        joints = _joints(own["joints"])
        t = joints.t
        held = {stream: span.around(track).held_at(t) for stream, track in self.tracks.items()}
        for stream, track in self.tracks.items():
            if not own[stream] and track not in self.steady_tracks() and _is_far(track, span):
                problems.append(
                    f"{track.feed.topic} has no message near the take. "
                    "If their clocks differ, set `time: receive`"
                )
        command, target, tcp = held.get("command"), held.get("target"), own.get("tcp")
        if command:
            # Until it is first told, an arm stays where it is.
            command.values[t < span.around(self.tracks["command"]).t[0]] = joints.position[0]
        grips = {field: held[s].values[:, 0] for s, field in _GRIPPER_FIELDS.items() if s in held}
        leader = own.get("leader")
        return ArmStreams(
            joints=joints,
            command=JointStream(t, command.values) if command else None,
            gripper=GripperStream(t, **grips) if grips else None,
            tcp=VectorStream(tcp.t, continuous(tcp.values), tcp.stamp) if tcp else None,
            target=VectorStream(t, continuous(target.values)) if target else None,
            wrench=own.get("wrench") or None,
            leader=_joints(leader) if leader else None,
        )

    def converted(self, take: Take, span: TakeInterval, problems: list[str]) -> Take:
        """Convert this arm's raw streams in a take to our units, or mark them as unknown."""
        raw = take.arms[self._name]
        units = arm_units(self.tracks, raw, self._base_pose)
        if gripper := raw.gripper:
            for stream, field in _GRIPPER_FIELDS.items():
                if ends := getattr(units, stream):
                    problems += self._overshoot(stream, getattr(gripper, field), ends)
            self._fill_before_first_command(gripper, units, span)
        return converted(take, self._name, units)

    def _pick(self, stream: str, feed: NumberFeed) -> Pick:
        if isinstance(feed, JointFeed):
            names = feed.joint_names or self.joint_names
            return pick_joints(feed.field, names, with_rates=stream != "command")
        if isinstance(feed, GripperFeed):
            if feed.joint:
                return pick_joints(feed.field, [feed.joint])
            return pick_vector(feed, 1, "a gripper")
        if stream == "wrench":
            return pick_vector(feed, 6, "a wrench")
        return pick_vector(feed, 7, "a pose")

    def _overshoot(self, stream: str, raw: Array, ends: GripperEnds) -> Iterator[str]:
        if abs(closure(raw, ends) - 0.5).max() > 0.5 + _GRIPPER_OVERSHOOT:
            yield (
                f"{self.tracks[stream].key} runs from {raw.min():g} to {raw.max():g}, and was "
                f"clipped to open {ends.open:g} and closed {ends.closed:g}"
            )

    def _fill_before_first_command(
        self, gripper: GripperStream, units: ArmUnits, span: TakeInterval
    ) -> None:
        """Until it is first told, a gripper stays as it is: taken as open, if unmeasured."""
        if gripper.command is None or units.gripper_command is None:
            return
        start = np.zeros(1)
        if gripper.position is not None and units.gripper:
            start = closure(gripper.position[:1], units.gripper)
        before = gripper.t < span.around(self.tracks["gripper_command"]).t[0]
        gripper.command[before] = between(start, units.gripper_command)


def _is_far(track: TopicSamples, span: TakeInterval) -> bool:
    return bool(abs(span.around(track).t).min() > MAX_DURATION_S)


def _joints(rows: VectorStream) -> JointStream:
    """Split rows into a joint stream, without the rates that the driver does not measure."""
    position, *rates = np.hsplit(rows.values, 3)
    velocity, effort = (rate if np.isfinite(rate).all() else None for rate in rates)
    return JointStream(rows.t, position, velocity, effort, rows.stamp)
