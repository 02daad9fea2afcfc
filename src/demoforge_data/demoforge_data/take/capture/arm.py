"""One arm's streams. What the controller published is held onto the rows of the arm's state."""

from dataclasses import replace

import numpy as np

from demoforge_core.geometry.pose_arrays import continuous
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.samples import Mode
from demoforge_core.streams.series import ControlStream, GripperStream, JointStream, VectorStream
from demoforge_data.take.capture.samples import ArmCapture, Series
from demoforge_data.take.capture.timeline import Rows, Timeline
from demoforge_data.take.contents import ArmStreams


def cut_arm(arm: ArmCapture, timeline: Timeline, states: Rows | None, tare: Array) -> ArmStreams:
    """Cut one arm's streams out of its capture.

    `tare` is what the simulation had subtracted from the wrench, at each of `states`.
    """
    joints, tcp = timeline.within(arm.joints), timeline.within(arm.tcp)

    def held(series: Series) -> Rows | None:
        rows = timeline.around(series)
        return rows.held_at(joints.t) if rows else None

    command, target = held(arm.command), held(arm.target)
    filtered, control = held(arm.filtered), held(arm.control)
    return ArmStreams(
        joints=JointStream(
            joints.t, joints["position"], joints["velocity"], joints["effort"], joints.stamp
        ),
        command=JointStream(joints.t, command["position"]) if command else None,
        gripper=_gripper(joints, command, held(arm.leader)) if command and arm.grips else None,
        tcp=VectorStream(tcp.t, continuous(tcp["values"]), tcp.stamp) if tcp else None,
        target=VectorStream(joints.t, continuous(target["values"])) if target else None,
        wrench=_wrench(timeline.within(arm.wrench), states, tare),
        leader=_leader(timeline.within(arm.leader)),
        leader_filtered=JointStream(joints.t, filtered["filtered"]) if filtered else None,
        control=_control(control, states) if control else None,
    )


def _gripper(joints: Rows, command: Rows, leader: Rows | None) -> GripperStream:
    """Make the gripper's stream, at half the joints' rate as the reference rig has it."""
    values = command["gripper"], joints["gripper"], leader["gripper"] if leader else None
    stream = GripperStream(joints.t, *values, command["fingers"], joints["fingers"])
    return stream.rows(slice(None, None, 2))


def _wrench(rows: Rows, states: Rows | None, tare: Array) -> VectorStream | None:
    """Make the wrench's stream, tared at its first row.

    The live tare lands a moment after the start, so it is undone first.
    """
    if not rows:
        return None
    raw = rows["values"] + (tare[states.latest(rows.t)] if states else 0.0)
    return VectorStream(rows.t, raw - raw[0], rows.stamp)


def _leader(rows: Rows) -> JointStream | None:
    if not rows:
        return None
    velocity = rows["velocity"]
    if velocity is None:
        velocity = np.zeros_like(rows["position"])
        velocity[1:] = np.diff(rows["position"], axis=0) / np.diff(rows.t)[:, None]
    return JointStream(rows.t, rows["position"], velocity, stamp=rows.stamp)


def _control(rows: Rows, states: Rows | None) -> ControlStream:
    engaged = np.isin(rows["mode"], [mode for mode in Mode if mode.engaged]).astype(float)
    reported = (rows[name] for name in ("mode", "pos_scale", "sigma_min", "gamma", "ls_scale"))
    stream = ControlStream(rows.t, engaged, *reported)
    if (by_policy := rows["mode"] == Mode.POLICY).any():
        stream = replace(stream, driver=np.where(by_policy, 2.0, engaged))
    if not states:
        return stream
    held = states.held_at(rows.t)
    return replace(stream, success=held["success"], sim_time=held["time"], tick=held["tick"])
