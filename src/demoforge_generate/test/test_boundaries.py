import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.task.subtasks import Subtask
from demoforge_generate.annotate.boundaries import find_spans, spans_at

LOW, HIGH = 0.02, 0.1


def heights(*runs):
    """The rows that are low, high, low and so on."""
    return np.repeat(np.resize([LOW, HIGH], len(runs)), runs)


def ends(spans):
    return [round(span.end_s * 30) for span in spans["arm"]]


def chained(task, *signals):
    subtasks = (*(Subtask(subtask_term_signal=name) for name in signals), Subtask())
    return task.model_copy(update={"subtasks": {"arm": subtasks}})


@pytest.mark.parametrize(
    ("runs", "row"),
    [
        pytest.param((40, 60), 40, id="clean"),
        pytest.param((10, 2, 28, 60), 40, id="a blip before"),
        pytest.param((40, 10, 2, 10, 3, 35), 40, id="dropouts"),
        pytest.param((40, 1, 1, 2, 1, 55), 40, id="chatter at the edge"),
        pytest.param((40, 30, 15, 2, 13), 40, id="a blip after"),
        pytest.param((40, 30, 27, 3), 40, id="a blip at the very end"),
        pytest.param((20, 15, 25, 40), 60, id="dropped and picked up again"),
    ],
)
def test_a_subtask_ends_where_its_signal_comes_on_to_stay(task, lift, runs, row):
    assert ends(find_spans(task, lift(heights(*runs)))) == [row, 99]


def test_a_signal_that_never_fires_is_named_with_how_near_it_came(task, lift):
    demo = lift(0.045 - np.abs(np.arange(100) - 60) * 1e-4)
    with pytest.raises(DemoforgeError) as refusal:
        find_spans(task, demo)
    assert str(refusal.value) == (
        "the signal grasp never fires. It came nearest at 2.00 s, where lifted was 0.015 m short."
    )


@pytest.mark.parametrize(
    ("runs", "message"),
    [((40, 2, 58), "held for only an instant"), ((0, 100), "grasp is on from the start")],
)
def test_a_signal_that_ends_nothing_is_refused(task, lift, runs, message):
    with pytest.raises(DemoforgeError, match=message):
        find_spans(task, lift(heights(*runs)))


def test_signals_that_came_with_a_take_need_not_stay_on(task, lift):
    rows = np.arange(100)
    demo = lift(heights(100), a=(rows >= 20) & (rows < 40), b=(rows >= 50) & (rows < 70))
    assert ends(find_spans(chained(task, "a", "b"), demo)) == [20, 50, 99]
    with pytest.raises(DemoforgeError, match=r"out of order: b first fires at 1\.67 s.*before a"):
        find_spans(chained(task, "b", "a"), demo)
    with pytest.raises(DemoforgeError, match="no signal 'c'"):
        find_spans(chained(task, "a", "c"), demo)


def test_times_by_hand_need_no_signal(task, lift):
    task, demo = chained(task, "a", "b"), lift(heights(100))
    assert ends(spans_at(task, demo, {"arm": [1.0, 2.51]})) == [30, 75, 99]
    with pytest.raises(DemoforgeError, match="arm needs a time for each of: a, b"):
        spans_at(task, demo, {"arm": [1.0]})
    for times in ([2, 1], [1, 1], [-1, 2], [1, 9]):
        with pytest.raises(DemoforgeError, match=r"must rise, from after 0\.00 s to before 3\.30"):
            spans_at(task, demo, {"arm": times})
