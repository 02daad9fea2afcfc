"""The fast quality against MuJoCo's renderer and the release's, and what videos add to a take."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mujoco
import numpy as np

import demoforge
from bench import view_times
from bench.generation import ROBOSUITE
from bench.generation_speed import unpack_release
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import Size
from demoforge_generate.run.request import GenerationRequest, prepare
from demoforge_sim.rendering.renderer import Renderer, place
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.synthetic.instances import find_instances
from demoforge_sim.synthetic.labelled_scene import LabelledScene

TIMED_SIZES = Size(96, 96), Size(224, 224), Size(1280, 720)
MASK_SIZES = Size(256, 256), Size(1280, 720)
STATES = 24
ATTEMPTS = 12
RELEASED_MODULE = "demoforge_sim.renderer"
ONE_THREAD = {"LP_NUM_THREADS": "0", "MUJOCO_GL": "egl"}


def reference(model, size):
    """Every triangle, with shadows, reflections and multisampling off."""
    model.vis.global_.offwidth, model.vis.global_.offheight = size
    model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
    renderer = mujoco.Renderer(model, size.height, size.width)
    for flag in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
        renderer.scene.flags[flag] = 0
    return renderer


class Contest:
    """Two cameras of a dataset's first take, in states from all of it."""

    def __init__(self, path):
        dataset = DatasetReader(path)
        take = dataset.read(dataset.take_names()[0])
        self.setting = LabelledScene.of(Scene.stored(take.sim.scene, dataset.assets), take)
        self.model, qpos = self.setting.scene.model, take.sim.state.qpos
        self.data, self.options = mujoco.MjData(self.model), mujoco.MjvOption()
        self.options.sitegroup = 0
        self.states = qpos[np.linspace(0, len(qpos) - 1, STATES).astype(int)]
        self.cameras = self.setting.cameras[0], self.setting.cameras[-1]

    def views(self, renderer, qpos):
        place(self.model, self.data, qpos)
        images = []
        for camera in self.cameras:
            renderer.update_scene(self.data, camera, self.options)
            images.append(renderer.render())
        return images

    def full_milliseconds(self, size):
        with reference(self.model, size) as renderer:
            return view_times.milliseconds(lambda qpos: self.views(renderer, qpos), self.states)

    def released_milliseconds(self, release):
        with tempfile.TemporaryDirectory() as folder:
            model, states = f"{folder}/model.mjb", f"{folder}/states.npy"
            mujoco.mj_saveModel(self.model, model)
            np.save(states, self.states)
            sizes = ",".join(map(str, TIMED_SIZES))
            # Without -P, bench/operator.py would hide Python's own module.
            command = [
                sys.executable,
                "-P",
                view_times.__file__,
                RELEASED_MODULE,
                model,
                states,
                sizes,
            ]
            printed = subprocess.check_output(
                [*command, *self.cameras], env=os.environ | {"PYTHONPATH": release}
            )
        return map(float, printed.split())

    def times(self, release):
        for size, released in zip(TIMED_SIZES, self.released_milliseconds(release), strict=True):
            full = self.full_milliseconds(size)
            ours = view_times.fast_milliseconds(
                Renderer(self.model, size), self.states, self.cameras
            )
            yield (
                f"{size}, two views: ours, the release's, MuJoCo's",
                f"{ours:.2f}, {released:.1f}, {full:.1f} ms: "
                f"{full / ours:.1f} times, and the release {full / released:.1f}",
            )

    def least_overlap(self, size):
        instances = find_instances(self.model, self.setting.objects, self.setting.robot)
        # The background is geom -1.
        numbers, count = np.zeros(self.model.ngeom + 1, np.uint8), len(instances) + 1
        for instance in instances:
            numbers[instance.geoms] = instance.number
        least = np.ones(count)
        with reference(self.model, size) as theirs, Renderer(self.model, size) as ours:
            theirs.enable_segmentation_rendering()
            for qpos in self.states:
                ours.pose(qpos)
                for camera, image in zip(self.cameras, self.views(theirs, qpos), strict=True):
                    full, fast = numbers[image[..., 0]], numbers[ours.labels(camera).geoms]
                    a, b, both = (
                        np.bincount(each.ravel(), minlength=count)
                        for each in (full, fast, full[full == fast])
                    )
                    overlaps = np.where(a + b, both / np.maximum(a + b - both, 1), 1)
                    least = np.minimum(least, overlaps)
        worst = min(instances, key=lambda instance: least[instance.number])
        return f"{size}, least overlap of a mask", f"{least[worst.number]:.3f} ({worst.name})"


def compare(path, release):
    """Print one scene's rows. It needs a process of its own: GL reads its thread count once."""
    contest = Contest(Path(path))
    for what, figure in (*contest.times(release), *map(contest.least_overlap, MASK_SIZES)):
        print(f"{what}\t{figure}")


def cost_of_videos(sources):
    """The same attempts with and without videos, in turns, each as far as its files' bytes."""
    workers = []
    for size in (None, "96x96"):
        request = GenerationRequest(layout="wide", video_size=size, seed=0, keep_failed=True)
        workers.append(prepare(DatasetReader(sources), request).job.prepare())
    seconds = np.zeros((ATTEMPTS + 1, 2))
    for attempt, kind in np.ndindex(seconds.shape):
        began_s = time.process_time()
        workers[kind](attempt)
        seconds[attempt, kind] = time.process_time() - began_s
    bare, filmed = seconds[1:].mean(axis=0)
    return f"{filmed:.2f} s, {bare:.2f} s: {filmed / bare:.1f} times"


def make_dataset(name, out):
    if name != "robosuite Lift":
        demoforge.collect(name, 3, layout="wide", video=False, workers=1, out=out)
        return
    source = ROBOSUITE / "demonstrations/lift/demo.hdf5"
    demoforge.import_dataset(source, assets=[ROBOSUITE], video=False, out=out)


def measure():
    names = ["stack", "mug_cleanup"]
    if ROBOSUITE.is_dir():
        names.append("robosuite Lift")
    else:
        yield "robosuite", "not measured: run `make robosuite`"
    with tempfile.TemporaryDirectory() as folder:
        release = unpack_release(Path(folder, "release"))["PYTHONPATH"]
        for name in names:
            make_dataset(name, path := Path(folder, name))
            command = [sys.executable, "-m", "bench.rendering", path, release]
            printed = subprocess.check_output(command, env=os.environ | ONE_THREAD, text=True)
            for what, figure in (line.split("\t") for line in printed.splitlines()):
                yield f"{name}, {what}", figure
            if name in ("stack", "mug_cleanup"):
                what = f"{name}, a generated take with two 96x96 videos, and with none"
                yield what, cost_of_videos(path)


if __name__ == "__main__":
    compare(*sys.argv[1:])
