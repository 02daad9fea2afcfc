"""The policy that sees: what it is given, how it trains, and that it learns."""

import json
import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import yaml

import demoforge
from demoforge_core.config.installed_files import find_config
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_core.task import load_task
from demoforge_data.dataset.mix import choose_mix
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.selection import Selection
from demoforge_data.features.frames import CameraView
from demoforge_data.video.h264 import Size
from demoforge_learn.env.simulation import PolicySimulation
from demoforge_learn.policies import open_policy
from demoforge_learn.training import loop
from demoforge_learn.training.checkpoint import Checkpoint
from demoforge_learn.training.outputs import absolute
from demoforge_learn.training.recipes import ImageRecipe
from demoforge_learn.vision.batches import BatchMaker
from demoforge_learn.vision.examples import ImageExamples
from demoforge_learn.vision.knowledge import TaskKnowledge
from demoforge_learn.vision.roles import object_roles
from demoforge_sim.scene.assembly import build_scene
from demoforge_sim.synthetic.plan import load_plan

TINY = {"observes": "images", "size": "32x32", "channels": 8, "width": 16, "blocks": 1, "steps": 4}
SIDE = "cameras: {side: {position: [0.5, 0.8, 0.4], look_at: [0.5, 0, 0]}}"


def recipe_file(folder, **keys):
    (folder / "recipe.yaml").write_text(yaml.safe_dump(TINY | keys))
    return folder / "recipe.yaml"


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    out = tmp_path_factory.mktemp("stacks") / "takes"
    return demoforge.collect("stack", 1, seed=0, video=False, out=out).path


@pytest.fixture(scope="module")
def policy(stacks):
    return demoforge.train(stacks, recipe=recipe_file(stacks.parent), out=stacks.parent / "p").path


@pytest.fixture(scope="module")
def stack():
    task = load_task("stack")
    return task, build_scene(task)


@contextmanager
def batches(dataset, **keys):
    recipe, reader = ImageRecipe(observes="images", **keys), DatasetReader(dataset)
    mix, plan = choose_mix([reader], (), Selection()), load_plan(None, recipe.size, "fast", 0)
    with ImageExamples(mix, recipe, plan, dataset.parent) as examples:
        examples.read(lambda: None)
        yield examples, BatchMaker(examples, recipe, examples.knowledge().scene)


def test_true_poses_are_no_input(policy, stack):
    candidate = open_policy(str(policy))
    assert set(candidate.interface.shapes()) == {
        "observation.state",
        "observation.tool_pose",
        "observation.world_tool_pose",
        "observation.images.cam1",
        "observation.images.cam2",
    }
    with PolicySimulation(*stack, candidate.interface) as simulation:
        here, there = (simulation.reset("wide", 0, attempt) for attempt in (0, 1))
    images = {key: image for key, image in here.items() if "images" in key}
    acted = [candidate.load()(seen) for seen in (here, there, there | images)]
    assert not np.allclose(acted[0], acted[1], atol=1e-6, rtol=0)
    assert np.allclose(acted[0], acted[2], atol=1e-6, rtol=0)


def test_training_and_evaluation_see_the_same_images(stacks, stack):
    with batches(stacks, nudge=0) as (examples, maker):
        (group,) = examples.groups
        rows = group.rows.read(np.array([100]))
        images, _ = maker._painter(group.scene).draw(rows, 0)
    with PolicySimulation(*stack, examples.interface) as simulation:
        simulation.episode.simulation.data.qpos = rows["qpos"][0]
        seen = simulation.observe()
    assert np.array_equal(images[:, 0], [seen[f"observation.images.cam{n}"] for n in (1, 2)])


def test_a_cube_is_in_the_image_where_its_target_says(stacks):
    with batches(stacks) as (examples, maker):
        batch = maker.make(np.random.default_rng(0), 16)
        assert [mount.frame for mount in examples.knowledge().scene.cameras] == [0, 1]
    red, green, _ = np.moveaxis(batch.images[1].astype(int), -1, 0)
    places = batch.truth["places"][:, 1, 1]
    rows = np.flatnonzero(abs(places).max(axis=1) < 0.9)
    x, y = ((places[rows] + 1) * 48).astype(int).T
    assert len(rows) > 8
    assert (red[rows, y, x] > 2 * green[rows, y, x]).all()


def test_a_nudged_arm_keeps_what_it_holds_and_is_led_back_to_its_path(stacks):
    made = []
    for nudge in (0, 0.03):
        with batches(stacks, nudge=nudge) as (examples, maker):
            made.append(maker.make(np.random.default_rng(0), 32))
    tools = [batch.world_T_tools[:, 0] for batch in made]
    assert np.linalg.norm(tools[0][:, :3, 3] - tools[1][:, :3, 3], axis=1).max() > 0.02
    red = [batch.truth["positions"][:, 1] for batch in made]
    in_hand = [
        np.einsum("ni,nij->nj", cube - tool[:, :3, 3], tool[:, :3, :3])
        for cube, tool in zip(red, tools, strict=True)
    ]
    is_carried = (red[0][:, 2] > 0.03) & (made[0].state[:, -1] > 0.4)
    assert is_carried.sum() > 5
    assert in_hand[1][is_carried] == pytest.approx(in_hand[0][is_carried], abs=5e-4)
    ends = [
        absolute(
            examples.interface, batch.actions.reshape(32, 16, 8), batch.state * ([1] * 7 + [0])
        )
        for batch in made
    ]
    first, second = (unflatten_all(each[:, -1, :7]) for each in ends)
    assert first == pytest.approx(second, abs=1e-4)


def test_a_resumed_run_ends_with_the_same_weights(stacks, policy, tmp_path, monkeypatch):
    rate, out = loop.learning_rate, tmp_path / "policy"

    def interrupt(recipe, step):
        if step == 2:
            raise KeyboardInterrupt
        return rate(recipe, step)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(loop, "learning_rate", interrupt)
        demoforge.train(stacks, recipe=recipe_file(tmp_path), out=out)
    assert Checkpoint.load(out).step == 2
    with pytest.raises(DemoforgeError, match="render"):
        demoforge.train(stacks, out=out, resume=True, render_config="varied")
    demoforge.train(stacks, out=out, resume=True)
    resumed, whole = (Checkpoint.load(folder).arrays for folder in (out, policy))
    assert all(np.array_equal(resumed[name], whole[name]) for name in whole)


def test_a_camera_that_training_added_is_there_in_evaluation(stacks, tmp_path):
    (tmp_path / "side.yaml").write_text(SIDE)
    recipe = recipe_file(tmp_path, steps=1, cameras=["side"])
    out = demoforge.train(
        stacks, recipe=recipe, render_config=tmp_path / "side.yaml", out=tmp_path / "p"
    )
    assert list(open_policy(str(out.path)).interface.views) == ["side"]
    assert demoforge.evaluate(out.path, 1, max_seconds=0.1).episodes == 1


def test_a_render_config_gives_each_episode_a_look_of_its_own(policy, stack):
    interface, plan = (
        open_policy(str(policy)).interface,
        load_plan("varied", Size(32, 32), "fast", 0),
    )
    with PolicySimulation(*stack, interface, plan) as simulation:
        first, other, again = (
            simulation.reset("wide", 0, attempt)["observation.images.cam1"] for attempt in (0, 1, 0)
        )
    assert np.array_equal(first, again)
    assert abs(first - other.astype(int)).mean() > 10


def test_it_learns_from_videos_with_no_poses_at_all(collected, short_task, tmp_path):
    recipe = recipe_file(tmp_path, frames="videos", steps=1)
    first = demoforge.train(collected.path, recipe=recipe, out=tmp_path / "first")
    later = demoforge.train(collected.path, recipe=recipe, steps=60, out=tmp_path / "later")
    assert later.loss < 0.9 * first.loss
    described = Checkpoint.load(later.path).description
    assert described.knowledge.scene is None
    assert described.interface.views["cam1"] == CameraView("cam1", (32, 32), None, (160, 90))
    assert demoforge.evaluate(later.path, 1, task=short_task, max_seconds=0.1).episodes == 1


def test_a_drawn_view_is_the_middle_of_a_wider_real_image():
    image = np.zeros((48, 96, 3), np.uint8)
    image[:, 20:76] = 200
    view = CameraView("front", Size(16, 16), drawn=True)
    assert (view.fit(image) == 200).all()
    assert replace(view, recorded=Size(96, 48)).fit(image)[0, 0, 0] == 0


def test_an_instruction_picks_the_objects_that_matter():
    objects = ("blue_bowl", "can", "cube", "lid", "white_bowl")
    asked = [[{"item": "can", "colour": "white"}], [{"item": "cube", "colour": "blue"}]]
    assert object_roles(objects, asked) == ((3, 1, 4), (3, 2, 0))
    knowledge = TaskKnowledge(instructions=("Take the can", "Take the cube"), scene=None)
    assert knowledge.instruction_number(" take the  CUBE.") == 1
    with pytest.raises(DemoforgeError, match="It knows: Take the can; Take the cube"):
        knowledge.instruction_number("Take the mug")


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({}, {"device": "cuda:7"}, "--device cuda:7: .* no such device here. Devices: cpu"),
        ({"cameras": ["top"]}, {}, "no camera 'top'"),
        ({"size": "100x100"}, {}, "size: each side must be a multiple of 16"),
        ({"frames": "videos"}, {}, "has no camera to learn from"),
        ({"observes": "sound"}, {}, "give state or images"),
        ({}, {"recipe": "state", "render_config": "varied"}, "needs --recipe images"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(stacks, tmp_path, keys, options, message):
    options = {"recipe": recipe_file(tmp_path, **keys)} | options
    with pytest.raises(DemoforgeError, match=message):
        demoforge.train(stacks, out=tmp_path / "policy", **options)
    assert [file.name for file in tmp_path.iterdir()] == ["recipe.yaml"]


def test_cameras_that_differ_between_takes_are_refused(collected, tmp_path):
    demoforge.render(collected.path, video=True, size="64x48", takes=[1], out=tmp_path / "small")
    recipe = recipe_file(tmp_path, frames="videos")
    with pytest.raises(DemoforgeError, match=r"cam1 is 64x48.* 160x90"):
        demoforge.train([collected.path, tmp_path / "small"], recipe=recipe, out=tmp_path / "p")


@contextmanager
def edited_copy(policy, folder):
    shutil.copytree(policy, folder)
    described = json.loads((folder / "policy.json").read_text())
    yield described
    (folder / "policy.json").write_text(json.dumps(described))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda said: said["knowledge"].update(instructions=[]), "instructions"),
        (lambda said: said["knowledge"].update(instructions=["a", "b"]), "roles"),
        (lambda said: said["interface"]["views"]["cam1"].update(size=[64, 64]), "32x32"),
        (lambda said: said["interface"]["extra"].pop("tool_pose"), "do not fit"),
    ],
)
def test_a_damaged_description_is_refused_on_opening(policy, tmp_path, damage, message):
    with edited_copy(policy, tmp_path / "p") as described:
        damage(described)
    with pytest.raises(DemoforgeError, match=message):
        open_policy(str(tmp_path / "p"))


def test_training_on_from_a_policy_runs_no_code_in_its_folder(stacks, policy, tmp_path):
    folder = tmp_path / "given"
    with edited_copy(policy, folder) as described:
        described["render"] = str(folder / "look.yaml")
    (folder / "look.yaml").write_text("randomisers: [{type: 'look.py:Look'}]")
    (folder / "look.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(DemoforgeError, match="If you trust it, give --render-config"):
        demoforge.train(stacks, init=folder, out=tmp_path / "p")
    assert not (tmp_path / "ran").exists()


def test_a_task_that_lacks_a_policy_s_camera_is_refused(policy, tmp_path):
    task = yaml.safe_load(find_config("task", "stack").read_text())
    del task["cameras"]["cam2"], task["floor"]
    (tmp_path / "task.yaml").write_text(yaml.safe_dump(task))
    with pytest.raises(DemoforgeError, match=r"needs observation\.images\.cam2"):
        demoforge.evaluate(policy, task=tmp_path / "task.yaml")
