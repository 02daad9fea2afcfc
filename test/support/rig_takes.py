"""Writes one of our takes as the reference rig's recorder would have, with h5py and PyAV alone.

The rig's own takes are not public files that a test could fetch. The layout follows its recorder's
source, and the jitter the figures of its data dictionary.
"""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path

import av
import h5py
import numpy as np

CAMERAS = ("cam1", "cam2")
SIZE = (160, 96)
LEADER_BOOT_S = 1715.1
"""What the leader thread's monotonic clock reads at the start."""

_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_WRENCH = ("fx", "fy", "fz", "tx", "ty", "tz")
_CODES = "DISENGAGED ENGAGING ENGAGED HOLD SOFT_START REJECTED FAULT PAUSED"
_BITS = 10


@dataclass(frozen=True)
class Quirks:
    stamps: bool = True
    """False: as before the recorder stored `stamp_s`."""
    late: dict[str, float] = field(default_factory=dict)
    """By group, the seconds that rows waited in a full queue. Their stamps stay true."""
    stale_layout: bool = False
    unequal: tuple[str, ...] = ()
    """Groups whose last row Ctrl-C cut short."""
    camera_hz: float = 25.5
    """What the cameras achieved. The videos say 30 regardless."""
    retimed: bool = False
    """Frames on an exact 30 Hz grid, with `synchronized` still counting the live ones."""
    unknown_state: bool = False
    """The first rows have state code -1."""
    depth: bool = False
    video: bool = True
    seed: int = 0


def write_rig_take(folder, take, real=False, **quirks):
    """`folder` is the take's own, such as `takes / take.meta.take_name`. See `Quirks`."""
    folder, quirks = Path(folder), Quirks(**quirks)
    folder.mkdir(parents=True)
    recorder = _Recorder(take, real, quirks)
    with h5py.File(folder / "vectors.h5", "w") as file:
        for name, columns in recorder.tables.items():
            _write_table(file, name, columns, quirks)
        if not real:
            _write_simulation(file, folder.name, recorder)
    for camera in CAMERAS if quirks.video else ():
        count = len(recorder.tables[f"{camera}_frames"]["t_rel_s"])
        _write_video(folder / f"{camera}.mp4", count, CAMERAS.index(camera))
    if quirks.depth:
        with h5py.File(folder / "depth.h5", "w") as file:
            for camera in CAMERAS:
                times = file[f"{camera}/t_rel_s"] = recorder.tables[f"{camera}_frames"]["t_rel_s"]
                file.create_dataset(f"{camera}/png", (len(times),), h5py.vlen_dtype(np.uint8))
    return folder


def numbered_image(number, camera=0):
    """A moving picture, with the number in binary along its top."""
    width, height = SIZE
    ramp = (np.arange(width) + np.arange(height)[:, None] + 7 * number + 50 * camera) % 160 + 48
    bits = (number >> np.arange(_BITS)) & 1
    ramp[:16] = np.repeat(bits * 255, width // _BITS)
    return np.repeat(ramp[..., None], 3, axis=2).astype(np.uint8)


def image_number(image):
    cells = image[4:12].reshape(8, _BITS, -1).mean(axis=(0, 2))
    return int((cells > 127) @ (1 << np.arange(_BITS)))


class _Recorder:
    def __init__(self, take, real, quirks):
        self.take, self.real, self.quirks = take, real, quirks
        self.start_s = take.meta.started_at.timestamp()
        self.rng = np.random.default_rng(quirks.seed)
        (self.arm,) = take.arms.values()
        self.ticks = self.arm.joints.t
        self.written = self._write_times()
        self.tables = {"synchronized": {}}
        self._add_robot()
        self._add_cameras()
        self._add_synchronized()
        if quirks.retimed:
            t = np.arange(self.tables["cam1_frames"]["t_rel_s"][0], self.written[-1], 1 / 30)
            for camera in CAMERAS:
                columns = {"frame_idx": np.arange(len(t)), "stamp_s": self.start_s + t}
                self.tables[f"{camera}_frames"] = {"t_rel_s": t} | columns
        if not real:
            self._add_simulation()

    def _write_times(self):
        """The recorder stalls now and then, for up to 70 ms, and catches up at 0.8 ms a row."""
        count = len(self.ticks)
        stalls = np.minimum(self.rng.exponential(0.018, count), 0.07)
        delays = self.rng.uniform(3e-4, 1.5e-3, count) + stalls * (self.rng.random(count) < 0.045)
        queue = 8e-4 * np.arange(count)
        return np.maximum.accumulate(self.ticks + delays - queue) + queue

    def _add(self, name, t, columns, stamp=None):
        """Rows are timed when they are written, which is after their message's first row."""
        delay = np.interp(t, self.ticks, self.written - self.ticks) + 2e-5 * len(self.tables)
        stamps = {} if stamp is None else {"stamp_s": stamp + t}
        table = {"t_rel_s": t + delay + self.quirks.late.get(name, 0)} | columns | stamps
        kept = table["t_rel_s"] <= self.written[-1] + 1e-3
        self.tables[name] = {column: np.array(values)[kept] for column, values in table.items()}

    def _add_robot(self):
        arm, start_s = self.arm, self.start_s
        leader, joints, gripper = arm.leader, arm.joints, arm.gripper
        columns = _numbered("q", leader.position) | _numbered("qd", leader.velocity)
        self._add("gello_joint_states", leader.t, columns, start_s if self.real else LEADER_BOOT_S)
        columns = _numbered("q", joints.position) | _numbered("qd", joints.velocity)
        self._add("ur_joint_states", joints.t, columns | _numbered("eff", joints.effort), start_s)
        self._add("command", arm.command.t, _numbered("cmd", arm.command.position))
        columns = {"gello_grip": gripper.trigger, "grip_cmd": gripper.command}
        self._add("gripper", gripper.t, columns | {"grip_pos": gripper.position})
        self._add("wrench", arm.wrench.t, _named(_WRENCH, arm.wrench.values), start_s)
        self._add("tcp_pose", arm.tcp.t, _named(_POSE, arm.tcp.values), start_s)
        if self.real:
            # Three topics share the gripper's rows, and a first sample has no velocity.
            self.tables["gripper"]["grip_cmd"][:2] = self.tables["gripper"]["grip_pos"][:1] = np.nan
            for joint in range(1, 7):
                self.tables["gello_joint_states"][f"qd{joint}"][0] = np.nan

    def _add_cameras(self):
        period_s, end_s = 1 / self.quirks.camera_hz, self.ticks[-1]
        for camera in CAMERAS:
            steps = self.rng.lognormal(0, 0.05 if self.real else 0.25, int(end_s / period_s))
            t = 0.02 + np.cumsum(steps / steps.mean() * period_s) - period_s / 2
            t = t[t < end_s - 0.02] if self.quirks.video else t[:0]
            written = t + self.rng.uniform(0.012, 0.018, len(t))
            self.tables[f"{camera}_frames"] = {
                "t_rel_s": written + self.quirks.late.get(f"{camera}_frames", 0),
                "frame_idx": np.arange(len(t)),
                "stamp_s": self.start_s + t,
            }

    def _add_synchronized(self):
        """The real rig leaves it empty."""
        t = np.arange(0.1, 0 if self.real else self.written[-1], 0.01)
        table = {"t_rel_s": t, "t_wall": self.start_s + t}
        parts = [("gello_joint_states", "gello_", "q"), ("gripper", "", "gello")]
        parts += [("command", "", ""), ("ur_joint_states", "ur_", ""), ("gripper", "", "grip")]
        parts += [("wrench", "", ""), ("tcp_pose", "tcp_", "")]
        parts += [(f"{camera}_frames", f"{camera}_", "") for camera in CAMERAS]
        for group, prefix, start in parts:
            source = self.tables[group]
            rows = np.maximum(np.searchsorted(source["t_rel_s"], t, "right") - 1, 0)
            for column, values in source.items():
                if column.startswith(start) and column not in ("t_rel_s", "stamp_s"):
                    table[prefix + column] = values[rows] if len(values) else t * np.nan
        self.tables["synchronized"] = table

    def _add_simulation(self):
        control, state, filtered = self.arm.control, self.take.sim.state, self.arm.leader_filtered
        codes = control.mode.copy()
        codes[: 3 * self.quirks.unknown_state] = -1
        columns = {"engaged": control.engaged, "eef_state_code": codes}
        columns |= {k: getattr(control, k) for k in ("pos_scale", "sigma_min", "gamma", "ls_scale")}
        columns |= {"task_success": control.success, "sim_t": control.sim_time}
        self._add("sim_control", control.t, columns | {"tick": control.tick})
        columns = {"sim_t": state.sim_time, "tick": state.tick}
        for name in ("qpos", "qvel", "ctrl"):
            columns |= _numbered(name, getattr(state, name), first=0)
        self._add("sim_mj_state", state.t, columns)
        self._add("sim_leader_filtered", filtered.t, _numbered("qf", filtered.position))
        columns = {}
        for name, poses in sorted(self.take.objects.items()):
            columns |= _named([f"{name}_{part}" for part in _POSE], poses.values)
        self._add("sim_object_poses", poses.t, columns)
        frames = [self.tables[f"{camera}_frames"] for camera in CAMERAS]
        t, index, stamp = np.concatenate([list(table.values()) for table in frames], axis=1)
        camera = np.repeat([1, 2], [len(table["t_rel_s"]) for table in frames])
        shown = state.rows(state.nearest(stamp - self.start_s))
        table = {"t_rel_s": t, "cam": camera, "frame_idx": index}
        table |= {"t_capture_rel_s": stamp - self.start_s, "sim_t": shown.sim_time}
        table |= {"tick": shown.tick, "seq": index}
        self.tables["sim_frame_capture"] = {k: v[np.argsort(t)] for k, v in table.items()}


def _named(names, values):
    return dict(zip(names, values.T, strict=True))


def _numbered(prefix, values, first=1):
    return {f"{prefix}{first + index}": column for index, column in enumerate(values.T)}


def _write_table(file, name, columns, quirks):
    columns = {k: v for k, v in columns.items() if quirks.stamps or k != "stamp_s"}
    group = file.create_group(name)
    group.attrs["columns"] = json.dumps(list(columns))
    for number, (column, values) in enumerate(columns.items()):
        if name != "sim_mj_state" or column == "t_rel_s":
            values = np.round(values, 4 if column == "t_rel_s" else 6)
        if name in quirks.unequal and number >= len(columns) / 2:
            values = values[:-1]
        group.create_dataset(column, data=values, dtype="f8", maxshape=(None,), chunks=(1024,))


def _write_simulation(file, name, recorder):
    take, quirks, scene = recorder.take, recorder.quirks, recorder.take.sim.scene
    xml, layout = scene.xml, {"_seed": 0, "_attempt": 0}
    for item, poses in take.objects.items():
        xml = xml.replace(f'"object-{item}"', f'"{item}/{item}"')
        x, y = poses.values[0, :2] + 0.04 * quirks.stale_layout
        layout[item] = {"pos": [x, y, 0.02], "yaw": 0.0, "fallback": False}
    config = {
        "name": "carrot_in_pot_sim",
        "robot": {"name": "ur7e", "attachment_site": "attachment_site"},
        "cameras": {"color_fovy_deg": 42.0, "record_depth": quirks.depth, "cam1": {}, "cam2": {}},
        "objects": [{"name": item} for item in take.objects],
        "task": {"name": "carrot_in_pot", "food": "carrot", "container": "pot"},
    }
    group = file.create_group("sim_scene")
    group.create_dataset("xml", data=xml, dtype=h5py.string_dtype())
    group.attrs.update(
        xml_sha256=hashlib.sha256(xml.encode()).hexdigest(),
        assets_manifest=json.dumps({k: asset.model_dump() for k, asset in scene.assets.items()}),
        layout=json.dumps(layout),
        config=json.dumps(config),
        config_path="sim_collect/configs/carrot_in_pot_sim.yaml",
        layout_seed=-1,
        git_commit="4bac865",
        mujoco_version=scene.mujoco_version,
        timestep=scene.timestep,
    )
    state = take.sim.state
    sizes = {"nq": state.qpos.shape[1], "nv": state.qvel.shape[1], "nu": state.ctrl.shape[1]}
    file["sim_mj_state"].attrs.update(sizes, ctrl_note="ctrl = q_cmd[6] + grip_ctrl (0..255)")
    file.attrs["sim_meta"] = json.dumps(_sim_meta(name, recorder, config))


def _sim_meta(name, recorder, config):
    meta, quirks, (width, height) = recorder.take.meta, recorder.quirks, SIZE
    slow = quirks.video and not quirks.retimed and quirks.camera_hz < 29.1
    problem = "{0} captured at {1:.1f} fps but {0}.mp4 is stamped 30 (plays {2:.2f}x fast)"
    intrinsics = {"width": width, "height": height, "fx": 125.0, "fy": 125.0}
    camera = {
        "pose_at_start": {"pos": [0.7, 0, 0.571], "xmat": [0, -1, 0, 1, 0, 0, 0, 0, 1]},
        "color_render_intrinsics": intrinsics | {"cx": width / 2, "cy": height / 2},
    }
    return {
        "sim_collect_version": "0.1.0",
        "git_commit": "4bac865",
        "mujoco_version": meta.mujoco_version,
        "robot": "ur7e",
        "control_mode": "eef",
        "gripper_mode": "continuous",
        "pos_scale": 1.0,
        "config": config,
        "layout_seed": 0,
        "cameras": dict.fromkeys(CAMERAS, camera),
        "eef_state_codes": {state: code for code, state in enumerate(_CODES.split())},
        "record_depth": quirks.depth,
        "simulated": True,
        "take_name": name,
        "take_index": meta.take_index,
        "note": "",
        "started_at": f"{meta.started_at:%Y-%m-%dT%H:%M:%S}",
        "stopped_at": f"{meta.stopped_at:%Y-%m-%dT%H:%M:%S}",
        "duration_s": round(recorder.written[-1], 3),
        "camera_fps": 30.0,
        "sample_rate_hz": 100.0,
        "recorder_counts": {"state_msgs": 2 * len(recorder.ticks), "missed_ticks": 0},
        "problems": [
            problem.format(c, quirks.camera_hz, 30 / quirks.camera_hz) for c in CAMERAS if slow
        ],
        "events": [],
        "object_names": sorted(recorder.take.objects),
        "task_success_at_stop": meta.task_success_at_stop,
    } | ({"retimed": {"from": f"/data/takes/{name}", "fps": 30.0}} if quirks.retimed else {})


def _write_video(path, count, camera):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=30, options={"b": "1M"})
        (stream.width, stream.height), stream.pix_fmt = SIZE, "yuv420p"
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(numbered_image(number, camera), format="rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
