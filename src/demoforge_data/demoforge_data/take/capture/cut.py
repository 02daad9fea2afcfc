"""Cuts a take out of a capture, by the stamps of its start and stop."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from demoforge_core import __version__
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import TakeEvent, local_time, take_index
from demoforge_core.streams.limits import MAX_SILENCE_S
from demoforge_core.task.variables import fill_text
from demoforge_data.take.capture.arm import cut_arm
from demoforge_data.take.capture.samples import ArmCapture, Series, TakeCapture
from demoforge_data.take.capture.simulation import (
    cut_channels,
    cut_objects,
    cut_servo_inputs,
    cut_sim,
    sim_problems,
)
from demoforge_data.take.capture.timeline import Timeline
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.meta import ArmMeta, Event, TakeMeta
from demoforge_data.take.problems import ProblemCode


def cut_take(capture: TakeCapture, start: TakeEvent, stop: TakeEvent) -> Take:
    """Cut a take out of a capture. Time zero is the first reading at or after the start."""
    timeline = _timeline(capture, start.stamp_ns, stop.stamp_ns)
    states = timeline.within(capture.states) or None
    sim = cut_sim(capture, states) if states else None
    objects = cut_objects(sim.scene, states) if states and sim else {}
    problems = [*stop.problems, *capture.problems]
    arms = {}
    for number, (name, arm) in enumerate(capture.arms.items()):
        tare = states["wrench_tare"][:, 6 * number : 6 * number + 6] if states else np.zeros(0)
        arms[name] = cut_arm(arm, timeline, states, tare)
        if states:
            arms[name] = replace(arms[name], servo_inputs=cut_servo_inputs(capture, number, states))
        problems += _controller_losses(name, arm, timeline)

    details = _controller_details(next(iter(capture.arms.values())), next(iter(arms.values())))
    details |= {"source": "teleop" if capture.script_seed is None else "scripted"}
    if capture.setup:
        details |= capture.setup.model_dump(include={"task", "robot", "profile"})
    if any(arm.control and arm.control.driver is not None for arm in arms.values()):
        details |= {"source": "policy", "policy": capture.policy}
    if states and sim:
        problems += sim_problems(states, sim.scene.timestep)
        details |= {
            "simulated": True,
            "task": sim.scene.task["name"],
            "robot": sim.scene.task["robot"]["name"],
            "mujoco_version": sim.scene.mujoco_version,
            "scene_sha": sim.scene.xml_sha256(),
            "layout_seed": sim.scene.layout_seed,
            "variables": sim.scene.variables,
            "object_names": tuple(objects),
            "task_success_at_stop": bool(states["success"][-1]),
        }
    meta = TakeMeta(
        demoforge_version=__version__,
        take_name=start.take,
        take_index=take_index(start.take),
        started_at=local_time(timeline.start_ns),
        stopped_at=local_time(timeline.end_ns),
        duration_s=timeline.duration_s,
        script_seed=capture.script_seed,
        operator=start.operator,
        instruction=fill_text(start.instruction, sim.scene.variables if sim else {}),
        notes=start.notes,
        verdict=stop.verdict or "keep",
        problems=tuple(problems),
        events=tuple(event for name, arm in arms.items() for event in _events(name, arm)),
        arms={name: _arm_meta(arm) for name, arm in capture.arms.items()},
        message_counts=_message_counts(capture),
        **details,
    )
    channels = cut_channels(sim) if sim else {}
    return Take(meta, arms, sim, objects=objects, channels=channels)


def _timeline(capture: TakeCapture, start_ns: int, stop_ns: int) -> Timeline:
    """Find the span that all of the follower's streams cover, so that they have the same rows."""
    for name, arm in capture.arms.items():
        if not arm.joints:
            raise DemoforgeError(f"it has no joint states for {name}")
    sources = [s for arm in capture.arms.values() for s in (arm.joints, arm.tcp, arm.wrench)]
    stamps = [series.arrays()[0] for series in (capture.states, *sources) if series]
    stop_ns = min(stop_ns, *(each[-1] for each in stamps))
    within = stamps[0][(stamps[0] >= start_ns) & (stamps[0] <= stop_ns)]
    if len(within) < 2:
        raise DemoforgeError("it has no joint states between its start and its stop")
    return Timeline(int(within[0]), int(within[-1]))


def _controller_losses(name: str, arm: ArmCapture, timeline: Timeline) -> Iterator[str]:
    """Describe the controller's missing ticks and commands.

    Its streams are held onto the arm's rows, where a hole in them would not show.
    """
    ticks = timeline.within(arm.control)
    if ticks and (lost := int(np.ptp(ticks["tick"])) + 1 - len(ticks)) > 0:
        yield ProblemCode.LOST.stored(f"{lost} of the {name} controller's ticks are missing")
    if arm.command:
        t = np.concatenate([[0], timeline.within(arm.command).t, [timeline.duration_s]])
        if (pauses := np.diff(t)).max() > MAX_SILENCE_S:
            at_s = t[pauses.argmax()]
            yield ProblemCode.LOST.stored(
                f"no command for {name} in the {pauses.max():.2f} s after {at_s:.2f} s"
            )


def _controller_details(arm: ArmCapture, streams: ArmStreams) -> dict[str, Any]:
    details: dict[str, Any] = {}
    if streams.joints and len(streams.joints) > 1:
        details["sample_rate_hz"] = round(1 / float(np.median(np.diff(streams.joints.t))), 3)
    if streams.control:
        details["pos_scale"] = float(streams.control.pos_scale[-1])
    if arm.controller:
        details["control_mode"] = arm.controller.controller
        details["gripper_mode"] = arm.controller.config.get("gripper_mode", "")
    return details


def _events(name: str, arm: ArmStreams) -> list[Event]:
    if not (control := arm.control):
        return []
    driver = control.engaged if control.driver is None else control.driver
    return [
        Event(
            t_rel_s=control.t[i], arm=name, event=("disengage", "engage", "policy")[int(driver[i])]
        )
        for i in np.flatnonzero(np.diff(driver)) + 1
    ]


def _arm_meta(arm: ArmCapture) -> ArmMeta:
    return ArmMeta(
        joint_names=arm.joint_names,
        finger_names=arm.finger_names,
        leader=arm.leader_info.device if arm.leader_info else "",
        leader_calibration_sha256=arm.leader_info.calibration_sha256 if arm.leader_info else "",
        controller=arm.controller.config if arm.controller else {},
        **arm.sensors.model_dump(exclude={"version"}),
    )


def _message_counts(capture: TakeCapture) -> dict[str, int]:
    counts = {"sim/state": len(capture.states)}
    for name, arm in capture.arms.items():
        counts |= {f"{name}/{k}": len(v) for k, v in vars(arm).items() if isinstance(v, Series)}
    return counts
