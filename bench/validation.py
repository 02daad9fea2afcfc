"""`dataset validate --no-decode`: against reading with h5py, and from 100 to 1,000 takes."""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import h5py

from bench.export import run
from demoforge_data.checks import validate
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.writer import save_take
from graph import find_executable

_VALIDATE = """
import re, sys, time
from pathlib import Path
from demoforge_data.checks import validate
from demoforge_data.dataset.reader import DatasetReader
began = time.perf_counter()
assert validate(DatasetReader(Path(sys.argv[1])), decode=False).valid
peak_kb = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.perf_counter() - began, int(peak_kb) / 1024)
"""


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        options = ("--takes", 1, "--out", folder / "one")
        run(find_executable("demoforge"), "dataset", "collect", "carrot_in_pot", *options)
        one, figures = DatasetReader(folder / "one"), []
        for count in (100, 1000):
            dataset = copies(one, folder / str(count), count)
            if count == 100:
                yield from against_h5py(dataset)
            seconds, peak_mb = map(float, run(sys.executable, "-P", "-c", _VALIDATE, dataset.path))
            figures.append((seconds, peak_mb))
            yield f"{count} takes", f"{seconds:.1f} s, {peak_mb:.0f} MB at most"
        time_ratio, memory = (large / small for small, large in zip(*figures, strict=True))
        yield "from 100 to 1,000", f"{time_ratio:.1f} times the time, {memory - 1:+.0%} memory"
        yield from generated(one, folder / "generated")


def generated(one, out, count=1000):
    """Copies of one generated take, which has only the state and no video."""
    options = ("--episodes", 1, "--workers", 1, "--out", out / "one")
    run(find_executable("demoforge"), "dataset", "generate", one.path, *options)
    dataset = copies(DatasetReader(out / "one"), out / "copies", count)
    began = time.process_time()
    assert validate(dataset).valid
    yield f"{count:,} generated takes without video", f"{time.process_time() - began:.1f} s of CPU"


def against_h5py(dataset):
    def read():
        for name in dataset.take_names():
            with h5py.File(dataset.take_file(name, "vectors.h5")) as file:
                for group in file.values():
                    for array in group.values():
                        array[()]

    pairs = [(timed(lambda: validate(dataset, decode=False)), timed(read)) for _ in range(3)]
    ours_s, bare_s = map(min, zip(*pairs, strict=True))
    figure = f"{ours_s:.1f} s against {bare_s:.1f} s: {ours_s / bare_s:.2f} times"
    yield "100 takes with two 720p videos, against h5py", figure
    few = dataset.take_names()[:10]
    yield "with the pictures", f"{timed(lambda: validate(dataset, few)) / 10:.2f} s a take"


def copies(one, out, count):
    """Of one real take, each nudged so that it is no duplicate."""
    (name,) = one.take_names()
    take = one.read(name)

    def link(copy, folder):
        for camera in take.cameras:
            os.link(one.video(name, camera), folder / f"{camera}.mp4")
        return copy

    with DatasetOwner(out, take.meta.task, "scripted") as owner:
        owner.dataset.assets.add(one.assets.read_all(take.sim.scene.assets).values())
        for number in range(1, count + 1):
            arm = take.arms["arm"]
            joints = replace(arm.joints, effort=arm.joints.effort + number * 1e-9)
            meta = take.meta.model_copy(update={"take_name": f"take_{number}"})
            copy = replace(take, meta=meta, arms={"arm": replace(arm, joints=joints)})
            save_take(owner.dataset, copy, link)
    return owner.dataset


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
