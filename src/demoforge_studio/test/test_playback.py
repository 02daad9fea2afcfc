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
