"""The fast quality against MuJoCo's own renderer, and `dataset render` with one worker and two."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from itertools import product
from pathlib import Path

import mujoco
import numpy as np
import psutil

from demoforge_core.streams.series import frame_times
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import FPS, Size
from demoforge_sim.rendering.renderer import Renderer, place
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.synthetic.instances import FLOOR, find_instances
from demoforge_sim.synthetic.labelled_scene import LabelledScene

SIZES = Size(256, 256), Size(1280, 720)
DEMOFORGE = (sys.executable, "-m", "demoforge._cli", "dataset")


def reference(model, size):
    """Every triangle, with shadows, reflections and multisampling off."""
    model.vis.global_.offwidth, model.vis.global_.offheight = size
    model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
    renderer = mujoco.Renderer(model, size.height, size.width)
    for flag in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
        renderer.scene.flags[flag] = 0
    return renderer


class Contest(ExitStack):
    def __init__(self, setting, size):
        super().__init__()
        self.setting, self.model = setting, setting.scene.model
        self.theirs = self.enter_context(reference(self.model, size))
        self.ours, self.data = (
            self.enter_context(Renderer(self.model, size)),
            mujoco.MjData(self.model),
        )

    def full(self, qpos, camera):
        place(self.model, self.data, qpos)
        self.theirs.update_scene(self.data, camera)
        return self.theirs.render()

    def fast(self, qpos, camera):
        self.ours.pose(qpos)
        return self.ours.render(camera)

    def times(self, states):
        spent = {
            (draw, camera): 0.0
            for draw in (self.full, self.fast)
            for camera in self.setting.cameras
        }
        for some in np.array_split(states, 10):
            for draw, camera in spent:
                began_s = time.process_time()
                for qpos in some:
                    draw(qpos, camera)
                spent[draw, camera] += (time.process_time() - began_s) * 1000 / len(states)
        for camera in self.setting.cameras:
            was, now = spent[self.full, camera], spent[self.fast, camera]
            yield camera, f"{was:.1f} ms, {now:.1f} ms: {was / now:.1f} times"

    def overlaps(self, states):
        instances = find_instances(self.model, self.setting.objects, self.setting.robot)
        # MuJoCo's background is geom -1.
        numbers = np.zeros(self.model.ngeom + 1, np.uint8)
        for instance in instances:
            numbers[instance.geoms] = instance.number
        self.theirs.enable_segmentation_rendering()
        least = np.ones(len(instances) + 1)
        for qpos, camera in product(states, self.setting.cameras):
            self.ours.pose(qpos)
            full, fast = (
                numbers[self.full(qpos, camera)[..., 0]],
                self.ours.labels(camera, numbers[:-1]).numbers,
            )
            a, b, both = (
                np.bincount(each.ravel(), minlength=len(least))
                for each in (full, fast, full[full == fast])
            )
            least = np.minimum(least, np.where(a + b, both / np.maximum(a + b - both, 1), 1))
        shares = (f"{i.name} {least[i.number]:.3f}" for i in instances if i.kind != FLOOR)
        yield (
            f"least overlap in {len(states) * len(self.setting.cameras)} frames",
            ", ".join(shares),
        )


def compare(path):
    """In a process of its own, as the number of GL's threads is read once."""
    dataset = DatasetReader(path)
    take = dataset.read(dataset.take_names()[0])
    setting, state = (
        LabelledScene.of(Scene.stored(take.sim.scene, dataset.assets), take),
        take.sim.state,
    )
    states = state.qpos[state.nearest(frame_times(state.t[-1], FPS))]
    for size in SIZES:
        with Contest(setting, size) as contest:
            for what, figure in (*contest.times(states[::3]), *contest.overlaps(states)):
                print(f"{take.meta.task}, {size}, {what}\t{figure}")


def against_mujoco(path):
    settings = os.environ | {"LP_NUM_THREADS": "0", "MUJOCO_GL": "egl"}
    command = [sys.executable, "-m", "bench.rendering", path]
    lines = subprocess.run(
        command, env=settings, check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    yield from (line.split("\t") for line in lines.splitlines())


def run(source, out, *options):
    """Captures a second, from the first tenth to the last, and the most memory of all processes."""
    command = [*DEMOFORGE, "render", source, "--out", out, "--force", *map(str, options)]
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error, OSError):
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(True))))
        time.sleep(0.25)
    assert process.returncode == 0
    seen = np.sort([file.stat().st_mtime for file in (out / "rgb").iterdir()])
    tenth = len(seen) // 10
    return (len(seen) - 2 * tenth) / (seen[-tenth] - seen[tenth]), peak / 1e6, len(seen)


def whole_command(source):
    out, options = source.with_name("out"), ("--size", "256x256")
    rates = [
        [run(source, out, *options, "--take", "1-2", "--workers", w)[0] for w in (1, 2)]
        for _ in range(5)
    ]
    one, two = np.median(rates, axis=0)
    yield "captures a second: one worker, two", f"{one:.0f}, {two:.0f}: {two / one:.2f} times"
    few, many = (
        run(source, out, *options, "--workers", 2, *more)
        for more in (("--take", 1, "--config", "varied"), ("--variants", 2, "--config", "varied"))
    )
    yield f"memory for {few[2]} captures and {many[2]}", f"{few[1]:.0f}, {many[1]:.0f} MB"


def measure():
    with tempfile.TemporaryDirectory() as folder:
        for task in ("stack", "carrot_in_pot"):
            words = (
                "collect",
                task,
                "--takes",
                "3",
                "--layout",
                "wide",
                "--seed",
                "0",
                "--no-video",
            )
            source = Path(folder, task)
            subprocess.run([*DEMOFORGE, *words, "--out", source], check=True, capture_output=True)
            yield from against_mujoco(source)
        yield from whole_command(source)


if __name__ == "__main__":
    compare(Path(sys.argv[1]))
