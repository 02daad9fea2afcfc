"""One mapped arm. As in the recorder, commands are held onto the rows of its joint states."""

import numpy as np

from demoforge_core.geometry.pose_arrays import continuous
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import GripperStream, JointStream, VectorStream
from demoforge_data.take.contents import ArmStreams
from demoforge_formats.rosbag2.mapped.mapping import (
    ArmMapping,
    Clock,
    GripperFeed,
    JointFeed,
    NumberFeed,
)
from demoforge_formats.rosbag2.mapped.span import TakeInterval
from demoforge_formats.rosbag2.mapped.tracks import Pick, TopicSamples, pick_joints, pick_vector

_GRIPPER_OVERSHOOT = 0.1


class MappedArm:
    def __init__(self, name: str, mapping: ArmMapping, clock: Clock) -> None:
        self.joint_names = mapping.joint_names
        self.tracks = {
            stream: TopicSamples(f"arms.{name}.{stream}", feed, clock, self._pick(stream, feed))
            for stream, feed in mapping.feeds().items()
        }

    def steady_tracks(self) -> list[TopicSamples]:
        """List the tracks that must run throughout, with the joints first.

        A gripper is often commanded only when it is to move.
        """
        return [
            track
            for stream, track in self.tracks.items()
            if stream != "gripper_command" or track.feed.tolerance_s
        ]

    def streams(self, span: TakeInterval, problems: list[str]) -> ArmStreams:
        own = {stream: span.within(track) for stream, track in self.tracks.items()}
        t = own["joints"].t
        held = {stream: span.around(track).held_at(t) for stream, track in self.tracks.items()}
        command, target, tcp = held.get("command"), held.get("target"), own.get("tcp")
        leader = own.get("leader")
        return ArmStreams(
            joints=_joints(own["joints"]),
            command=JointStream(t, command.values) if command else None,
            gripper=self._gripper(span, t, problems),
            tcp=VectorStream(tcp.t, continuous(tcp.values), tcp.stamp) if tcp else None,
            target=VectorStream(t, continuous(target.values)) if target else None,
            wrench=own.get("wrench") or None,
            leader=_joints(leader) if leader else None,
        )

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

    def _gripper(self, span: TakeInterval, t: Array, problems: list[str]) -> GripperStream | None:
        closures: dict[str, Array] = {}
        for stream, track in self.tracks.items():
            if not isinstance(feed := track.feed, GripperFeed):
                continue
            rows = span.around(track)
            raw = rows.held_at(t).values[:, 0]
            closure = (raw - feed.open) / (feed.closed - feed.open)
            if abs(closure - 0.5).max() > 0.5 + _GRIPPER_OVERSHOOT:
                problems.append(
                    f"{track.key} runs from {raw.min():g} to {raw.max():g}, and was clipped to "
                    f"open {feed.open:g} and closed {feed.closed:g}"
                )
            if stream == "gripper_command" and (before := t < rows.t[0]).any():
                # Until it is first told, a gripper stays as it is: taken as open, if unmeasured.
                closure[before] = closures["gripper"][0] if closures else 0.0
            closures[stream] = np.clip(closure, 0, 1)
        if not closures:
            return None
        return GripperStream(t, closures.get("gripper_command"), closures.get("gripper"))


def _joints(rows: VectorStream) -> JointStream:
    """Split rows into a joint stream, without the rates that the driver does not measure."""
    position, *rates = np.hsplit(rows.values, 3)
    velocity, effort = (rate if np.isfinite(rate).all() else None for rate in rates)
    return JointStream(rows.t, position, velocity, effort, rows.stamp)
