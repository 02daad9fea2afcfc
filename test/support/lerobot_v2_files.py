"""Writes a dataset as LeRobot's version 2 lays it out, without any of demoforge's code."""

import io
import json
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from numbered_images import draw

TOP = "observation.images.top"
DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
VIDEOS = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"


def write_v2(root, episodes, names=None, camera=None, **info):
    """Each episode is arrays by feature, and has "Task N". `camera` is a codec, or `image`."""
    root, info = Path(root), {"codebase_version": "v2.1", "fps": 20, "chunks_size": 1000} | info
    listed, first = [], 0
    for number, given in enumerate(episodes):
        frame = np.arange(len(next(iter(given.values()))))
        rows = {
            "timestamp": (frame / info["fps"]).astype(np.float32),
            "frame_index": frame,
            "episode_index": np.full(len(frame), number),
            "index": frame + first,
            "task_index": np.full(len(frame), number),
        } | given
        features = {key: _feature(key, values, names) for key, values in rows.items()}
        columns = {key: _column(values) for key, values in rows.items()}
        place = {"episode_chunk": number // info["chunks_size"], "episode_index": number}
        images = [draw(number, each) for each in frame] if camera else []
        if camera == "image":
            columns[TOP] = list(map(_png, images))
        elif camera:
            _film(_new(root / VIDEOS.format(video_key=TOP, **place)), images, camera, info["fps"])
        pq.write_table(pa.table(columns), _new(root / DATA.format(**place)))
        listed.append({"episode_index": number, "tasks": [f"Task {number}"], "length": len(frame)})
        first += len(frame)
    if camera:
        features[TOP] = {"dtype": "image" if camera == "image" else "video", "shape": [96, 160, 3]}
    tasks = [{"task_index": n, "task": f"Task {n}"} for n in range(len(episodes) + 1)]
    for name, lines in (("episodes", listed), ("tasks", tasks)):
        text = "".join(json.dumps(line) + "\n" for line in lines)
        _new(root / f"meta/{name}.jsonl").write_text(text)
    info |= {"data_path": DATA, "video_path": VIDEOS, "features": features, "total_frames": first}
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def packets(path):
    with av.open(path) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def _feature(key, values, names):
    return {
        "dtype": "string" if values.dtype.kind == "U" else values.dtype.name,
        "shape": list(values.shape[1:]) or [1],
        "names": names if key in ("action", "observation.state") else None,
    }


def _column(values):
    return pa.array(values.tolist() if values.ndim > 1 else values)


def _new(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _png(image):
    Image.fromarray(image).save(content := io.BytesIO(), "PNG")
    return {"bytes": content.getvalue(), "path": None}


def _film(path, images, codec, fps):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, Fraction(fps), {"g": "2"}, width=160, height=96)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        container.mux(stream.encode())
