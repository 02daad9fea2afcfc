"""The simulator's share of a take."""

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import SceneDocument
from demoforge_core.streams.series import (
    Channel,
    ServoStream,
    StateStream,
    VectorStream,
    frame_times,
)
from demoforge_data.take.capture.samples import TakeCapture
from demoforge_data.take.capture.timeline import Rows
from demoforge_data.take.contents import SimRecord
from demoforge_data.take.object_joints import joint_channels
from demoforge_data.take.variables import variable_channels
from demoforge_data.video.h264 import FPS


def cut_sim(capture: TakeCapture, states: Rows) -> SimRecord:
    scene = _scene_at_start(capture, states)
    state = StateStream(
        states.t, *(states[name] for name in ("time", "tick", "qpos", "qvel", "ctrl"))
    )
    return SimRecord(scene, state, states["integration"][0], states["servo"][0])


def cut_objects(scene: SceneDocument, states: Rows) -> dict[str, VectorStream]:
    """Give each object's poses, at the states that the videos show."""
    shown = states.rows(np.unique(states.nearest(frame_times(states.t[-1], FPS))))
    poses = shown["object_poses"].reshape(len(shown), -1, 7)
    return {name: VectorStream(shown.t, poses[:, i]) for i, name in enumerate(scene.object_names)}


def cut_channels(sim: SimRecord) -> dict[str, Channel]:
    """Give the objects' joint positions and the task's variables, if there are any."""
    t, scene = sim.state.t, sim.scene
    return joint_channels(t, sim.state.qpos, scene.joints) | variable_channels(t, scene)


def cut_servo_inputs(capture: TakeCapture, number: int, states: Rows) -> ServoStream | None:
    """Give an arm's servo inputs that lead from the first state to the last."""
    arm = list(capture.arms.values())[number]
    inputs = np.array(capture.servo_inputs[number]).reshape(-1, arm.input_width)
    run = states.rows(states["resets"] == states["resets"][0])
    ticks = inputs[:, 1]
    wanted = (
        (inputs[:, 0] == run["resets"][0]) & (ticks >= run["tick"][0]) & (ticks < run["tick"][-1])
    )
    if not wanted.any():
        return None
    _, tick, duration = inputs[wanted, :3].T
    joints, grip = np.split(inputs[wanted, 3:], [len(arm.joint_names)], axis=1)
    t = np.asarray(np.interp(tick, run["tick"], run.t))
    return ServoStream(
        t, tick, duration, joints, grip[:, 0], grip[:, 1:] if arm.finger_names else None
    )


def sim_problems(states: Rows, timestep: float) -> list[str]:
    problems = []
    same_run = np.diff(states["resets"]) == 0
    if not same_run.all():
        at_s = states.t[1:][~same_run][0]
        problems.append(f"the simulation was reset at {at_s:.2f} s")
    # MuJoCo answers a step that blows up by starting again from time zero.
    if (unstable := same_run & (np.diff(states["time"]) <= 0)).any():
        problems.append(f"the physics became unstable at {states.t[1:][unstable][0]:.2f} s")
    ticks = np.diff(states["tick"])
    if same_run.any() and (lost := same_run & (ticks > 1.5 * np.median(ticks[same_run]))).any():
        problems.append(f"simulation states are missing after {states.t[:-1][lost][0]:.2f} s")
    stalls = np.where(same_run, np.diff(states.t) - ticks * timestep, 0)
    problems += [
        f"the simulation stalled for {stalls[row]:.2f} s at {states.t[row]:.2f} s"
        for row in np.flatnonzero(stalls > timestep)
    ]
    return problems


def _scene_at_start(capture: TakeCapture, states: Rows) -> SceneDocument:
    for scene in reversed(capture.scenes):
        if scene.resets == states["resets"][0]:
            return scene
    raise DemoforgeError("it has simulator states, but not the scene that they belong to")
