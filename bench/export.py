"""`dataset convert --to lerobot`: against lerobot's own writer, and from 100 to 1,000 takes.

No time includes starting Python and importing. Ours include validating the takes.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.take.writer import save_take
from graph import find_executable
from numbered_takes import make_take, write_dataset

INTEROP = Path(__file__).parents[1] / "interop"
FRAMES = 361

# The peak is read by the process itself: the figure that a parent gets includes the parent's.
_CONVERT = """
import re, sys, time
import demoforge._workflows.convert, demoforge_formats.lerobot.v3_writer
from demoforge._cli.main import app
began = time.perf_counter()
app(["dataset", "convert", "--to", "lerobot", *sys.argv[1:]], standalone_mode=False)
peak_kb = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.perf_counter() - began, int(peak_kb) / 1024)
"""


def measure():
    run(INTEROP / "make-env")
    with tempfile.TemporaryDirectory() as folder:
        yield from against_lerobot(Path(folder, "video"), 3, "--video-size", "640x360")
        yield from against_lerobot(Path(folder, "state"), 20, "--no-video")
        yield from scaling(Path(folder))


def against_lerobot(dataset, takes, *video):
    options = ("--takes", takes, "--out", dataset, *video)
    run(find_executable("demoforge"), "dataset", "collect", "carrot_in_pot", *options)
    ours_s, _ = convert(dataset)
    filmed = "--no-video" not in video
    what = f"{takes} takes, " + (f"two cameras at {video[-1]}" if filmed else "no video")
    writers = {"default": "lerobot's default writer", "streaming": "lerobot streaming H.264"}
    for mode in writers if filmed else ["default"]:
        arguments = (dataset / "takes", f"{dataset}-ours", f"{dataset}-{mode}", mode)
        script = Path(__file__).with_name("export_lerobot.py")
        theirs_s = float(run(INTEROP / "python", "-P", script, *arguments)[-1])
        figure = f"{ours_s:.1f} s against {theirs_s:.1f} s: {theirs_s / ours_s:.1f} times as fast"
        yield f"{what}, against {writers[mode]}", figure


def scaling(folder):
    filmed = write_dataset(folder / "one", [make_take(1, FRAMES)])
    video = filmed.video(filmed.take_names()[0], "top")

    def link(take, take_folder):
        os.link(video, take_folder / video.name)
        return take

    figures = []
    for count in (100, 1000):
        with DatasetOwner(folder / str(count), "counting", "scripted") as owner:
            for number in range(1, count + 1):
                save_take(owner.dataset, make_take(number, FRAMES), link)
        seconds, peak_mb = convert(owner.dataset.path)
        figures.append((seconds, peak_mb))
        yield f"{count} made-up takes of 12 s, 160x96", f"{seconds:.1f} s, {peak_mb:.0f} MB at most"
    time, memory = (large / small for small, large in zip(*figures, strict=True))
    yield "from 100 to 1,000 takes", f"{time:.1f} times the time, {memory - 1:+.0%} peak memory"


def convert(dataset):
    """Seconds, and the peak memory in megabytes."""
    words = run(sys.executable, "-P", "-c", _CONVERT, dataset, "--out", f"{dataset}-ours")
    return float(words[-2]), float(words[-1])


def run(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()
