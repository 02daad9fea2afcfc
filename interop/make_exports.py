"""Usage: make_exports.py FOLDER. Runs in the workspace, and writes what the trainers then load."""

import json
import subprocess
import sys
from pathlib import Path

from labelled_takes import with_labels
from numbered_images import black_and_white
from numbered_takes import make_take, write_dataset

REJECTED, FAILED, TRIMMED = 7, 30, 12
SETTINGS = {
    "copied": {"video_file_mb": 0.1, "data_file_mb": 0.05, "extra": ["objects", "battery"]},
    "encoded": {
        "action": "tool_delta",
        "rate_hz": 15,
        "video_file_mb": 0.1,
        "cameras": {"top": {"name": "front", "crop": [0, 0, 160, 80]}},
    },
}


def main(folder):
    def demoforge(*words):
        subprocess.run(["demoforge", "dataset", *words], cwd=folder, check=True)

    lengths = {number: 21 + 2 * (number * 5 % 13) for number in range(1, 53)}
    takes = [
        make_take(
            number,
            frames,
            cameras=("side", "top"),
            instruction=f"Zähle bis {number % 3}",
            task_success_at_stop=number != FAILED,
        )
        for number, frames in lengths.items()
    ]
    write_dataset(folder / "numbered", takes)
    demoforge("mark", "numbered", "--take", str(REJECTED), "--reject")
    demoforge("mark", "numbered", "--take", str(TRIMMED), "--trim", "0.45:")
    expected = [
        {"take": number, "first": 14 * (number == TRIMMED), "last": frames - 1}
        for number, frames in lengths.items()
        if number not in (REJECTED, FAILED)
    ]
    (folder / "expected.json").write_text(json.dumps(expected))

    for name, settings in SETTINGS.items():
        config = f"{name}.yaml"
        (folder / config).write_text(json.dumps(settings))
        demoforge("convert", "numbered", "--to", "lerobot", "--config", config, "--out", name)
    for name in ("lerobot-v2", "groot"):
        demoforge("convert", "numbered", "--to", name, "--config", "copied.yaml", "--out", name)
    options = ("--config", "encoded.yaml", "--out", "encoded-v2")
    demoforge("convert", "numbered", "--to", "lerobot-v2", *options)
    demoforge("convert", "numbered", "--to", "robomimic", "--out", "robomimic.hdf5")
    demoforge("convert", "numbered", "--to", "isaaclab", "--out", "isaaclab.hdf5")

    write_dataset(folder / "halves", [make_take(1), make_take(2)], black_and_white)
    demoforge("convert", "halves", "--to", "lerobot", "--out", "halves-lerobot")

    write_dataset(folder / "labelled", [make_take(1), with_labels(make_take(2))])
    for name in ("lerobot", "lerobot-v2"):
        demoforge("convert", "labelled", "--to", name, "--out", f"labelled-{name}")

    demoforge("collect", "carrot_in_pot", "--takes", "2", "--no-video", "--out", "carrots")
    demoforge("convert", "carrots", "--to", "lerobot", "--out", "carrots-lerobot")
    demoforge("convert", "carrots", "--to", "robomimic", "--out", "carrots.hdf5")

    demoforge("collect", "stack", "--takes", "1", "--video-size", "64x36", "--out", "filmed")
    (folder / "filmed.yaml").write_text("{cameras: [cam1], extra: [objects]}")
    options = ("--config", "filmed.yaml", "--out", "filmed-lerobot")
    demoforge("convert", "filmed", "--to", "lerobot", *options)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
