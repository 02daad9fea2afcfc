import numpy as np
import pytest

from demoforge_core.streams.documents import TakeEvent
from demoforge_core.streams.samples import JointSample, VectorSample
from demoforge_data.take.capture import ArmCapture, TakeCapture, cut_take

EPOCH_NS = 1_800_000_000 * 10**9
MS = 10**6


@pytest.fixture
def make_capture():
    """Two seconds of arms without a simulator. Each joint's value is its stamp in milliseconds."""

    def make(**joint_counts):
        capture = TakeCapture({})
        for name, count in joint_counts.items():
            arm = capture.arms[name] = ArmCapture(tuple(f"j{i}" for i in range(count)))
            for ms in range(0, 2000, 8):
                stamp = EPOCH_NS + ms * MS
                sign = -1.0 if ms > 1000 else 1.0
                arm.add_readings(
                    JointSample(stamp, np.full(count, float(ms)), 0.25, np.ones(count)),
                    VectorSample(stamp, np.array([0, 0, 0, sign, 0, 0, 0])),
                    VectorSample(stamp, np.full(6, float(ms))),
                )
            for series, period in ((arm.command, 4), (arm.leader, 33)):
                for ms in range(1, 2000, period):
                    series.add(JointSample(EPOCH_NS + ms * MS, np.full(count, float(ms)), 0.5))
        return capture

    return make


@pytest.fixture
def cut():
    def run(capture, start_ms=501, stop_ms=1500, name="take_01_x"):
        start = TakeEvent(event="start", take=name, stamp_ns=EPOCH_NS + start_ms * MS)
        stop = TakeEvent(event="stop", take=name, stamp_ns=EPOCH_NS + stop_ms * MS, verdict="keep")
        return cut_take(capture, start, stop)

    return run
