"""Usage: export_lerobot.py TAKES EXPORT OUT default|streaming. Prints the seconds that it took.

Writes the same episodes with lerobot's own writer, in the trainers' Python. It is given the rows
of our export, so reading, checking and aligning the takes cost it nothing.
"""

import json
import sys
import time
from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset


def images(path):
    with av.open(path) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="rgb24")


def main(takes, export, out, mode):
    info, provenance = (
        json.loads(Path(export, f"meta/{name}.json").read_text()) for name in ("info", "demoforge")
    )
    features = {
        key: {"dtype": found["dtype"], "shape": tuple(found["shape"]), "names": found["names"]}
        for key, found in info["features"].items()
        if key.startswith(("action", "observation"))
    }
    table = pq.read_table(Path(export, "data"))
    rows = {
        k: np.array(table[k].to_pylist(), np.float32) for k in {*features} & {*table.schema.names}
    }
    options = {}
    if mode == "streaming":
        options = {
            "streaming_encoding": True,
            "encoder_drop_on_full": False,
            "rgb_encoder": RGBEncoderConfig(vcodec="h264", preset="veryfast"),
        }

    began, row = time.perf_counter(), 0
    dataset = LeRobotDataset.create("local/bench", info["fps"], features, out, **options)
    for episode in provenance["episodes"]:
        videos = {
            f"observation.images.{camera}": images(Path(takes, episode["take"], f"{camera}.mp4"))
            for camera in provenance["views"]
        }
        for _ in range(episode["length"]):
            frame = {key: values[row] for key, values in rows.items()}
            frame |= {key: next(video) for key, video in videos.items()}
            dataset.add_frame(frame | {"task": episode["instruction"]})
            row += 1
        dataset.save_episode()
    dataset.finalize()
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
