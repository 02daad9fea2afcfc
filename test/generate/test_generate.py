"""What `dataset generate` makes, and what it says of it."""

import json
import shutil
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.task import load_task
from demoforge_data.dataset.attempts import read_attempts
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.stats.generation import wilson_interval
from demoforge_data.take.vectors.writer import vectors_content
from demoforge_data.video.h264 import probe
from demoforge_generate.algorithms.mimicgen import MimicGen
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.demos.reader import DemonstrationReader
from demoforge_generate.run.attempt import AttemptRunner
from demoforge_generate.run.request import GenerationRequest, prepare
from demoforge_sim.replay.take import Replay
from generating import stack_task, summary, write_yaml

NOW = datetime.now().astimezone()


@pytest.fixture(scope="module")
def takes(generated):
    return [generated.read(name) for name in generated.take_names()]


@pytest.fixture(scope="module")
def job(stacks):
    return prepare(stacks, GenerationRequest()).job


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, cli, stacks):
    """A run in which the red cube is often out of reach, and its summary."""
    folder, task = tmp_path_factory.mktemp("mixed"), stack_task()
    task["layouts"]["wide"]["red_cube"] = {"centre": [0.9, 0], "spread": [0.5, 0.05]}
    task["subtasks"]["arm"][0]["description"] = "<b>Pick</b>"
    options = ["--task", write_yaml(folder / "task.yaml", task), "--layout", "wide"]
    out = folder / "out"
    return DatasetReader(out), summary(
        cli, stacks.path, out, *options, "--episodes", 2, "--keep-failed"
    )


def test_they_are_ordinary_valid_takes_at_the_action_rate_without_video(cli, generated, takes):
    report = json.loads(cli("dataset", "validate", generated.path, "--json").stdout)
    assert (report["valid"], report["warnings"]) == (True, [])
    metadata = generated.metadata()
    assert (metadata.kind, metadata.status, len(metadata.takes)) == ("generated", "complete", 5)
    for take in takes:
        assert (take.meta.source, take.meta.task_success_at_stop) == ("generated", True)
        assert np.allclose(np.diff(take.arms["arm"].command.t), 1 / 30)
    assert not list(generated.path.rglob("*.mp4"))


def test_each_has_its_seed_its_sources_and_a_subtask_for_each_row(stacks, takes):
    for take in takes:
        made, rows = take.meta.generation, take.channels["subtask"]
        assert (made.algo, made.seed, made.attempt + 1) == ("mimicgen", 3, take.meta.take_index)
        assert len(made.sources["arm"]) == 2
        assert set(made.sources["arm"]) <= set(stacks.take_names())
        grasp, _ = take.meta.subtasks["arm"]
        assert np.array_equal(rows.values[:, 0], take.sim.state.t > grasp.end_s + 1e-5)
        assert take.objects["red_cube"].values[rows.values.argmax(), 2] > 0.055
    assert len({tuple(take.objects["red_cube"].values[0]) for take in takes}) == 5


def test_their_controls_alone_bring_physics_to_the_same_settled_success(generated, takes):
    assert Replay(takes[-1], generated.assets).physics_error() == 0
    for take in takes:
        red, green = (take.objects[name].values[-15:, :3] for name in ("red_cube", "green_cube"))
        assert np.allclose(red - green, (0, 0, 0.045), atol=(0.025, 0.025, 0.001))
        assert np.ptp(red, axis=0).max() < 0.0025
        assert (take.arms["arm"].gripper.command[-15:] < 0.3).all()


def test_success_that_does_not_last_is_a_failure(job):
    carried = load_task("stack").signals["grasp"]
    task = job.recipe.task.model_copy(update={"success": carried[::-1]})
    outcome = AttemptRunner(replace(job.recipe, task=task), job.pool).attempt("narrow", 0, 0, NOW)
    assert outcome.take.objects["red_cube"].values[:, 2].max() > 0.08
    assert outcome.attempt.failure.subtask == 1
    assert outcome.take.meta.task_success_at_stop is False


def test_their_joints_keep_to_the_robots_limits_and_speed(job, takes):
    low, high = np.array(job.recipe.embodiment().kinematics["arm"].chain.limits).T
    fastest = []
    for arm in (take.arms["arm"] for take in takes):
        for angles in (arm.command.position, arm.joints.position):
            assert ((low < angles) & (angles < high)).all()
        fastest.append(np.abs(np.diff(arm.command.position, axis=0)).max() * 30)
        assert np.abs(arm.joints.velocity).max() < 0.625 * 1.1
    assert 0.6 < max(fastest) <= 0.625 + 1e-9


def test_a_take_of_twelve_seconds_is_at_most_750_kb(job, takes):
    env = AttemptRunner(job.recipe, job.pool).env
    env.reset("wide", 0, 0)
    env.run({"arm": np.tile(env.last_action("arm"), (360, 1))})
    take = env.take("take_01", NOW, generation=takes[0].meta.generation)
    assert take.meta.duration_s == 12
    assert len(vectors_content(take)) <= 750_000


def test_the_pool_can_grow_between_attempts_and_for_the_length_of_one(job, takes):
    pool = SourcePool(job.recipe.task.subtasks)
    generator, reader = AttemptRunner(job.recipe, pool), DemonstrationReader(job.recipe)
    with pytest.raises(DemoforgeError, match="no source"):
        generator.attempt("wide", 0, 0, NOW)

    def source(seed):
        return next(MimicGen().plan(generator.stream, 0, np.random.default_rng(seed)))["arm"].source

    pool.add(reader.demonstration(takes[0], "first"))
    assert generator.attempt("wide", 0, 0, NOW).attempt.failure is None
    generator.env.reset("wide", 0, 1)
    plan = MimicGen().plan(generator.stream, 0, np.random.default_rng(0))
    generator.env.run({"arm": next(plan)["arm"].actions})
    generator.stream.source_pool.add(reader.demonstration(takes[0], "second"))
    for stretch in plan:
        generator.env.run({"arm": stretch["arm"].actions})
        assert stretch["arm"].source == "first"
    generator.env.reset("wide", 0, 1)
    assert {source(seed) for seed in range(8)} == {"first", "second"}
    generator.attempt("wide", 0, 1, NOW)
    assert [each.demo.name for each in generator.stream.source_pool] == ["first"]


def test_the_summary_counts_failures_sources_and_coverage(mixed):
    dataset, told = mixed
    attempts = list(read_attempts(dataset.path))
    assert (told["attempts"], told["successes"]) == (len(attempts), 2)
    assert told["success_rate"] == 2 / len(attempts) < 1
    assert told["first_try_rate"] == told["success_rate"]
    assert "mm short of the tool pose at" in told["failures"][0]["example"]
    assert told["interval_95"] == list(wilson_interval(2, len(attempts)))
    assert {"arm": "arm", "subtask": 0, "reason": "out of reach"}.items() < told["failures"][
        0
    ].items()
    assert sum(failure["count"] for failure in told["failures"]) == len(attempts) - 2
    uses = told["sources"].values()
    assert [sum(use[key] for use in uses) for key in ("attempts", "successes")] == [
        len(attempts),
        2,
    ]
    red = next(each for each in told["coverage"] if each["object"] == "red_cube")
    assert np.sum(red["position_cells"]["counts"][:2]) == red["takes"] == 2


def test_the_interval_is_wilsons():
    # Newcombe, Statistics in Medicine 17 (1998), table II.
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_failures_are_kept_apart_in_a_dataset_of_their_own(cli, mixed):
    dataset, told = mixed
    failed = DatasetReader(dataset.path / "failed")
    assert [take.success for take in dataset.metadata().takes] == [True] * 2
    assert [take.success for take in failed.metadata().takes] == [False] * (told["attempts"] - 2)
    for path in (dataset.path, failed.path):
        assert cli("dataset", "validate", path).exit_code == 0


def test_the_report_plots_every_attempt_and_survives_a_damaged_log(cli, mixed, tmp_path):
    (_, told), copy = mixed, shutil.copytree(mixed[0].path, tmp_path / "copy")
    log = copy / "attempts.jsonl"
    log.write_text(log.read_text().replace("out of reach", "<b>far</b>"))
    assert cli("dataset", "report", copy).exit_code == 0
    page = (copy / "report.html").read_text()
    assert page.count("<title>attempt ") == 2 * told["attempts"]
    assert page.count('class="dot issue"') == 2 * (told["attempts"] - 2)
    assert f"{told['success_rate']:.1%}" in page
    assert "&lt;b&gt;far" in page
    assert "<b>far" not in page
    log.write_text("{\n")
    assert cli("dataset", "report", copy).exit_code == 0
    assert "attempts.jsonl, line 1" in (copy / "report.html").read_text()


def test_an_impossible_task_stops_at_the_cap_and_exits_1(cli, stacks, tmp_path):
    task = stack_task()
    task["success"][0]["heights"] = [0.5, 0.6]
    options = ["--task", write_yaml(tmp_path / "task.yaml", task), "--max-attempts", 2]
    result = cli("dataset", "generate", stacks.path, *options, "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "only 0 of 2 attempts succeeded, and that is the cap" in result.stderr
    assert "2 failed in arm[1] (Put it on the green cube): success[0] (inside)" in result.stdout
    assert DatasetReader(tmp_path / "out").metadata().status == "failed"
    assert not list((tmp_path / "out").rglob("*.h5"))


def test_a_descriptor_can_set_the_strategy_the_seed_and_the_trials(cli, stacks, tmp_path):
    subtasks = stack_task()["subtasks"]
    for subtask in subtasks["arm"]:
        subtask.update(selection_strategy="nearest_neighbor_robot_distance", num_fixed_steps=3)
        subtask.update(apply_noise_during_interpolation=True)
    policy = {"seed": 9, "num_trials": 2, "guarantee_success": False}
    policy |= {"select_src_per_subtask": True, "transform_first_robot_pose": True}
    policy |= {"interpolate_from_last_target_pose": False}
    policy |= {"source_dataset_path": None, "use_navigation_controller": False}
    content = {"name": "mine", "subtasks": subtasks, "constraints": [], "generation_policy": policy}
    descriptor, out = write_yaml(tmp_path / "mine.yaml", content), DatasetReader(tmp_path / "out")
    told = summary(cli, stacks.path, out.path, "--descriptor", descriptor)
    assert (told["attempts"], told["successes"]) == (2, 2)
    assert out.meta(out.take_names()[0]).generation.seed == 9


def test_video_has_a_frame_for_each_row_and_changes_no_motion(cli, gl, stacks, takes, tmp_path):
    task = stack_task()
    del task["cameras"]["cam1"]
    options = ["--task", write_yaml(tmp_path / "task.yaml", task), "--layout", "wide", "--seed", 3]
    out = DatasetReader(tmp_path / "out")
    summary(cli, stacks.path, out.path, *options, "--episodes", 1, "--video-size", "64x48")
    (name,) = out.take_names()
    take = out.read(name)
    assert np.array_equal(take.sim.state.qpos, takes[0].sim.state.qpos)
    assert len(take.cameras["cam2"]) == len(take.sim.state)
    assert probe(out.video(name, "cam2")).size == (64, 48)
    assert cli("dataset", "validate", out.path).exit_code == 0
