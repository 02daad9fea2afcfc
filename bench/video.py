"""The videos of a take recorded over the live graph, at the rig's size."""

import tempfile
import time
from pathlib import Path

import h5py

from bench.tracking import lag_s
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import probe
from graph import Process, find_executable


def measure():
    with tempfile.TemporaryDirectory() as folder:
        dataset = DatasetReader(Path(folder, "data"))
        arguments = ("takes:=1", "video_size:=1280x720", f"out:={dataset.path}")
        launch = Process(
            [find_executable("demoforge"), "launch", "demo", *arguments], Path(folder, "log")
        )
        assert launch.popen.wait() == 0, launch.output
        (name,) = dataset.take_names()
        take, video = dataset.read(name), probe(dataset.take_folder(name) / "cam1.mp4")
        t = take.cameras["cam1"].t
        yield "rate: table, file", f"{(len(t) - 1) / (t[-1] - t[0]):.6f} Hz, {video.fps:.6f} Hz"
        with h5py.File(dataset.take_folder(name) / "vectors.h5") as file:
            frames = file["sim_frame_capture"]
            distance_s = abs(frames["t_rel_s"][:] - frames["t_capture_rel_s"][:]).max()
        yield "largest distance from frame to state", f"{distance_s * 1000:.2f} ms"
        building_s = time.time() - take.meta.stopped_at.timestamp()
        yield "building the take", f"{building_s / take.meta.duration_s:.1f} times its length"
        yield "tracking lag, live", f"{lag_s(take):.3f} s"
