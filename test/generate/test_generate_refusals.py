"""What `dataset generate` refuses, it refuses before --force removes anything."""

import shutil
import socket

import pytest

from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.locks import locked
from generating import stack_task, write_yaml


@pytest.fixture(scope="module")
def earlier(generated, tmp_path_factory):
    return shutil.copytree(generated.path, tmp_path_factory.mktemp("earlier") / "out")


@pytest.fixture
def refusal(cli, stacks, earlier):
    """Runs the command onto an earlier dataset, and returns its message."""

    def contents():
        return {path: path.stat().st_mtime_ns for path in earlier.rglob("*")}

    def run(*options, source=stacks.path, flags=("--force",)):
        before = contents()
        result = cli("dataset", "generate", source, "--out", earlier, *flags, *options)
        assert (result.exit_code, result.stdout) == (1, "")
        assert contents() == before
        return result.stderr

    return run


def first(**changes):
    return lambda task: task["subtasks"]["arm"][0].update(changes)


def signal_too_high(task):
    task["signals"]["grasp"][2]["height"] = 0.5


def out_of_order(task):
    task["signals"]["placed"] = task["success"]
    task["subtasks"]["arm"].insert(0, {"subtask_term_signal": "placed"})


TASKS = {
    "subtasks: no arm 'franka'. Arms: arm": lambda task: task.update(
        subtasks={"franka": task["subtasks"]["arm"]}
    ),
    "subtasks.arm[0].object_ref: no object 'red_cub'": first(object_ref="red_cub"),
    "needs a subtask_term_signal": first(subtask_term_signal=None),
    "selection_strategy: should be 'random'": first(selection_strategy="nearest"),
    "a range is the lowest and then the highest": first(subtask_term_offset_range=[5, 1]),
    "'grasp' ends two subtasks": lambda task: task["subtasks"]["arm"][1].update(
        subtask_term_signal="grasp"
    ),
    "Narrow the offset ranges": first(subtask_term_offset_range=[0, 999]),
    "the signal grasp never fires. It came nearest at": signal_too_high,
    "out of order: placed first fires at": out_of_order,
    "none of 1000 draws fits": lambda task: task["placement"].update(min_gap=5),
    "no subtask_start_signal. With use_skillgen": lambda task: task.update(
        generation_policy={"use_skillgen": True}
    ),
}


@pytest.mark.parametrize("message", TASKS)
def test_a_task_that_does_not_fit_is_refused_by_name(refusal, tmp_path, message):
    TASKS[message](task := stack_task())
    assert message in refusal("--task", write_yaml(tmp_path / "task.yaml", task))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--algo", "magic"), "no algorithm 'magic'. Algorithms: mimicgen"),
        (("--algo", "dexmimicgen"), "two arms or more, and stack has 1. Use --algo mimicgen or"),
        (("--algo", "skillgen"), "subtasks.arm[0] has no subtask_start_signal"),
        (("--layout", "huge"), "no layout 'huge'. Layouts: narrow, wide"),
        (("--robot", "r2d2"), "no robot 'r2d2'"),
        (("--take", "9"), "no take '9'"),
        (("--video-size", "big"), "big"),
        (("--scheduler", "nonsense://"), "Give tcp://HOST:PORT"),
        (("--descriptor", "absent.yaml"), "absent.yaml"),
    ],
)
def test_a_wrong_option_is_refused_by_name(refusal, options, message):
    assert message in refusal(*options)


def test_a_scheduler_that_does_not_answer_is_refused(refusal, monkeypatch):
    monkeypatch.setattr("demoforge_core.workers._CONNECT_S", 0.1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"no Dask scheduler answers at {address}" in refusal("--scheduler", address)


def test_nothing_is_replaced_without_force_nor_while_it_is_being_written(refusal, earlier):
    assert "replace it with --force" in refusal(flags=())
    with locked(earlier):
        assert "being written by another process" in refusal()


def test_force_never_removes_an_input_or_what_is_not_a_dataset(cli, refusal, earlier, stacks):
    assert "would replace the source" in refusal(source=earlier)
    task = write_yaml(earlier / "task.yaml", stack_task())
    assert "would replace the source" in refusal("--task", task)
    for out, message in [
        (stacks.path / "takes" / "more", "is inside"),
        (earlier / "assets", "is not a dataset"),
    ]:
        assert message in cli("dataset", "generate", stacks.path, "--out", out, "--force").stderr


def test_resume_refuses_to_mix_two_runs(cli, refusal, generated, stacks):
    assert "was begun with seed 3, not 4" in refusal("--seed", 4, flags=["--resume"])
    assert "other sources" in refusal("--take", 1, flags=["--resume"])
    command = ("dataset", "generate", generated.path, "--resume")
    assert "was not generated" in cli(*command, "--out", stacks.path).stderr
    assert cli(*command).exit_code == 2


def test_force_replaces_a_dataset_once_nothing_is_refused(cli, stacks, generated, tmp_path):
    out = shutil.copytree(generated.path, tmp_path / "out")
    result = cli("dataset", "generate", stacks.path, "--out", out, "--force", "--episodes", 1)
    assert result.exit_code == 0
    assert len(DatasetReader(out).take_names()) == 1
