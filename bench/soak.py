"""One very long take of four 500 Hz streams and two 720p cameras, beside a bare subscriber."""

import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import yaml

from bench import firehose
from bench.live import usage
from demoforge_record.bags.files import BagFile, ScratchFolder
from demoforge_ros import topics
from demoforge_ros.messages import decode
from graph import Graph

MINUTES = float(os.environ.get("BENCH_MINUTES", 30))


def record(folder):
    cameras = {name: topic.name for name, topic in firehose.CAMERAS.items()}
    (folder / "cameras.yaml").write_text(yaml.safe_dump(cameras))
    with Graph(folder) as graph:
        *_, bare = (
            graph.start([sys.executable, firehose.__file__, role])
            for role in ("arm", *cameras, "bare")
        )
        recorder = graph.start("recorder", out=folder, cameras="cameras.yaml")
        graph.press(topics.START)
        processes = [psutil.Process(each.popen.pid) for each in (recorder, bare)]
        readings = []
        for _ in range(30):
            time.sleep(2 * MINUTES)
            readings.append(usage(processes))
        assert graph.call(topics.STOP, True).success
    ours, theirs = (readings[-1] - readings[0])[:, 0] / (58 * MINUTES)
    yield "cores: recorder, bare subscriber", f"{ours:.3f}, {theirs:.3f}: {ours / theirs:.2f} times"
    thirds = np.median(np.reshape([reading[0, 1] for reading in readings], (3, -1)), axis=1)
    yield "the recorder's memory in each third", ", ".join(f"{mb:.0f}" for mb in thirds) + " MB"


def measure():
    with tempfile.TemporaryDirectory() as folder:
        yield from record(Path(folder))
        (file,) = Path(folder).glob("bags/*/*.mcap")
        counts, last, missing = Counter(), {}, 0
        for found in BagFile(file, ScratchFolder()).records():
            if found.topic.type != topics.SETUP.type:
                name, number = found.topic.name, decode.raw_stamp_ns(found.data)
                missing += abs(number - last.get(name, number - 1) - 1)
                counts[name], last[name] = counts[name] + 1, number
        expected = sorted(60 * MINUTES * rate for rate in firehose.RATES_HZ.values())
        assert all(
            n >= least for n, least in zip(sorted(counts.values()), expected, strict=True)
        ), counts
        size = f"{counts.total():,} messages, {file.stat().st_size / 1e9:.1f} GB"
        yield f"missing in {MINUTES:g} min", f"{missing} of {size}"
