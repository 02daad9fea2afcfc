from dataclasses import replace

import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import turns_about_z
from demoforge_core.task.subtasks import Subtask
from demoforge_data.take.meta import Span
from demoforge_generate.demos.pool import SourcePool

SPANS = {"arm": (Span(signal="grasp", start_s=0, end_s=1), Span(start_s=1, end_s=59 / 30))}


def pool_with(start=(0, 0), end=(0, 0)):
    first = Subtask(
        subtask_term_signal="grasp",
        first_subtask_start_offset_range=start,
        subtask_term_offset_range=end,
    )
    return SourcePool({"arm": (first, Subtask())})


@pytest.fixture
def demo(lift):
    return lift(np.linspace(0.02, 0.3, 60))


def test_subtasks_meet_whatever_the_offsets(demo):
    pool = pool_with(start=(0, 20), end=(-10, 28))
    pool.add(demo, SPANS)
    (source,) = pool
    assert [source.rows("arm", n, [0, 0, 0]) for n in (0, 1)] == [(0, 31), (31, 60)]
    assert [source.rows("arm", n, [20, -10, 0]) for n in (0, 1)] == [(20, 21), (21, 60)]


@pytest.mark.parametrize(
    ("offsets", "number"),
    [({"end": (0, 29)}, 1), ({"end": (-31, 0)}, 0), ({"start": (0, 21), "end": (-10, 0)}, 0)],
)
def test_offsets_that_could_empty_a_subtask_are_refused_at_load(demo, offsets, number):
    pool = pool_with(**offsets)
    with pytest.raises(DemoforgeError, match=rf"subtasks\.arm\[{number}\].*Narrow the offset"):
        pool.add(demo, SPANS)
    assert not len(pool)


def test_spans_of_another_task_are_refused(demo):
    with pytest.raises(DemoforgeError, match=r"are \(last\)\. Annotate it"):
        pool_with().add(demo, {"arm": SPANS["arm"][1:]})


def test_the_wait_at_a_takes_end_is_left_out(demo):
    poses = demo.target_poses["arm"].copy()
    poses[45:] = poses[45]
    pool = pool_with()
    pool.add(replace(demo, target_poses={"arm": poses}), SPANS)
    assert next(iter(pool)).bounds["arm"][-1] == (31, 46)


def test_a_last_turn_on_the_spot_is_no_wait(demo):
    poses = demo.target_poses["arm"].copy()
    poses[45:] = poses[45] @ turns_about_z(100)[:15]
    pool = pool_with()
    pool.add(replace(demo, target_poses={"arm": poses}), SPANS)
    assert next(iter(pool)).bounds["arm"][-1] == (31, 60)


def test_a_boundary_that_a_trim_has_cut_off_is_refused(demo):
    with pytest.raises(DemoforgeError, match=r"grasp at 1\.00 s has been trimmed off"):
        pool_with().add(replace(demo, t=demo.t + 1.5), SPANS)
