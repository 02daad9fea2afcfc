"""The fast quality against MuJoCo's own renderer, and `dataset render` with one worker and two."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import mujoco
import numpy as np
import psutil

from demoforge_core.streams import frame_times
from demoforge_core.task import load_task
from demoforge_data.dataset import Dataset
from demoforge_data.video import FPS, Size
from demoforge_sim.renderer import Renderer
from demoforge_sim.scene import Scene
from demoforge_sim.synthetic.instances import FLOOR, find_instances

TASK = load_task("carrot_in_pot")
SIZES = Size(256, 256), Size(1280, 720)
DEMOFORGE = (sys.executable, "-m", "demoforge_cli", "dataset")


def reference(model, size):
    """Every triangle, with shadows, reflections and multisampling off."""
    model.vis.global_.offwidth, model.vis.global_.offheight = size
    model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
    renderer = mujoco.Renderer(model, size.height, size.width)
    for flag in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
        renderer.scene.flags[flag] = 0
    return renderer


def compare(path):
    """In a process of its own, as the number of GL's threads is read once."""
    dataset = Dataset(path)
    take = dataset.read(dataset.take_names()[0])
    model, state = Scene.stored(take.sim.scene, dataset.assets).model, take.sim.state
    states, data = state.qpos[state.nearest(frame_times(state.t[-1], FPS))], mujoco.MjData(model)
    instances, numbers = (
        find_instances(model, TASK.objects, TASK.robot),
        np.zeros(model.ngeom + 1, np.uint8),
    )
    for instance in instances:
        numbers[instance.geoms] = instance.number

    def at(size):
        with reference(model, size) as theirs, Renderer(model, size) as ours:

            def full(qpos, camera):
                data.qpos = qpos
                for step in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight):
                    step(model, data)
                theirs.update_scene(data, camera)
                return theirs.render()

            def fast(qpos, camera):
                ours.pose(qpos)
                return ours.render(camera)

            spent = {(draw, camera): 0.0 for draw in (full, fast) for camera in TASK.cameras}
            for some in np.array_split(states, 20):
                for draw, camera in spent:
                    began_s = time.process_time()
                    for qpos in some:
                        draw(qpos, camera)
                    spent[draw, camera] += (time.process_time() - began_s) * 1000 / len(states)
            for camera in TASK.cameras:
                was, now = spent[full, camera], spent[fast, camera]
                print(f"{size}, {camera}\t{was:.1f} ms, {now:.1f} ms: {was / now:.1f} times")
            theirs.enable_segmentation_rendering()
            worst = {instance.name: (1.0, 0) for instance in instances if instance.kind != FLOOR}
            for qpos in states:
                ours.pose(qpos)
                for camera in TASK.cameras:
                    masks = (
                        numbers[full(qpos, camera)[..., 0]],
                        ours.labels(camera, numbers[:-1]).numbers,
                    )
                    for instance in (each for each in instances if each.name in worst):
                        a, b = (mask == instance.number for mask in masks)
                        if union := np.count_nonzero(a | b):
                            overlap = np.count_nonzero(a & b) / union, union
                            worst[instance.name] = min(worst[instance.name], overlap)
            least = ", ".join(
                f"{name} {share:.3f} of {area} px" for name, (share, area) in worst.items()
            )
            print(f"{size}, least overlap in {len(states) * len(TASK.cameras)} frames\t{least}")

    for size in SIZES:
        at(size)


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
        source = Path(folder, "takes3")
        words = ("collect", TASK.name, "--takes", "3", "--no-video", "--seed", "0", "--out", source)
        subprocess.run([*DEMOFORGE, *words], check=True, capture_output=True)
        yield from against_mujoco(source)
        yield from whole_command(source)


if __name__ == "__main__":
    compare(Path(sys.argv[1]))
