import time
from types import SimpleNamespace

import numpy as np
import pytest

from demoforge_core.streams.series import VectorStream
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.meta import TakeMeta
from demoforge_studio.review.playback import ReviewClock
from demoforge_studio.review.plots import plots


def test_steps_land_on_frames_and_stay_within_the_take():
    playback = ReviewClock(1.0, start_s=0.51)
    playback.step(1)
    assert playback.now() == pytest.approx(16 / 30)
    playback.step(100)
    assert playback.now() == 1.0
    playback.step(-100)
    assert playback.now() == 0.0


def test_a_plot_of_a_long_take_is_small_and_keeps_a_spike_of_one_sample():
    t, values = np.arange(75_000) / 125, np.zeros((75_000, 6))
    values[40_001, 2], values[7, 2] = 80.0, np.nan
    meta = TakeMeta(take_name="long", started_at=0, stopped_at=600, duration_s=600)
    (plot,) = plots(Take(meta, {"arm": ArmStreams(wrench=VectorStream(t, values))}))
    points = plot["lines"][2]["points"]
    assert len(points) <= 502
    assert [point for point in points if point[1] != 0] == [[320.008, 80.0]]


def test_play_stops_at_the_trim_and_starts_again_from_its_start(monkeypatch):
    clock = SimpleNamespace(s=0.0)
    monkeypatch.setattr(time, "monotonic", lambda: clock.s)
    playback = ReviewClock(10.0)
    playback.trim(2.0, 5.0)
    for _ in range(2):
        playback.play(1.0)
        assert playback.now() == 2.0
        clock.s += 4
        assert (playback.now(), playback.speed) == (5.0, 0.0)
    playback.seek(8.0)
    assert playback.now() == 8.0
