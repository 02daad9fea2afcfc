"""The built-in `varied` never makes an image say something else than the instruction."""

import colorsys
from contextlib import closing

import mujoco
import numpy as np
import pytest

from demoforge_core.task.description import load_task
from demoforge_data.video.h264 import Size
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import build_scene
from demoforge_sim.synthetic.instances import DISTRACTOR
from demoforge_sim.synthetic.labelled_scene import LabelledScene
from demoforge_sim.synthetic.plan import load_plan
from demoforge_sim.synthetic.randomisers.patterns import draw_pattern
from demoforge_sim.synthetic.scene_randomiser import SceneRandomiser, TakeVariant


@pytest.fixture(scope="module")
def varied():
    task = load_task("stack_three")
    simulation = Simulation(task, scene := build_scene(task))
    simulation.reset("wide", 0, 0)
    plan = load_plan("varied", Size(96, 96), "fast", 0)
    with closing(SceneRandomiser(LabelledScene.of_task(scene, task), plan)) as randomiser:
        yield randomiser, simulation.data.qpos[None].copy()


def image_of(randomiser, states, camera, draw):
    randomiser.set(TakeVariant("", draw, states), 0, states[0])
    return randomiser.stage.renderer.render(camera)


def hue_gap_deg(first, second):
    turns = colorsys.rgb_to_hsv(*first[:3])[0] - colorsys.rgb_to_hsv(*second[:3])[0]
    return 360 * abs((turns + 0.5) % 1 - 0.5)


def test_cubes_keep_their_hues_and_no_distractor_is_like_one(varied):
    randomiser, states = varied
    stage, model = randomiser.stage, randomiser.stage.model
    stage.restore(stage.own_look)
    cubes = {i.geoms[0]: model.geom_rgba[i.geoms[0]].copy() for i in stage.instances if i.is_object}
    for draw in range(40):
        image = image_of(randomiser, states, "cam1", draw)
        geoms = stage.renderer.labels("cam1").geoms
        for geom, own in cubes.items():
            assert hue_gap_deg(image[geoms == geom].mean(axis=0), own) < 10
        spare = [i.geoms[0] for i in stage.instances if i.kind == DISTRACTOR]
        shown = [geom for geom in spare if stage.renderer.visible[geom]]
        assert len(shown) >= 2
        for geom in shown:
            colour = model.geom_rgba[geom, :3]
            assert model.geom_type[geom] != mujoco.mjtGeom.mjGEOM_BOX
            assert np.ptp(colour) < 0.1 or min(hue_gap_deg(colour, c) for c in cubes.values()) > 45
            assert stage.data.geom_xpos[geom, 2] == pytest.approx(model.geom_aabb[geom, 5])


def test_a_draw_decides_the_views(varied):
    randomiser, states = varied
    first, other, again = (image_of(randomiser, states, "cam2", draw) for draw in (1, 2, 1))
    assert np.array_equal(first, again)
    assert abs(first - other.astype(int)).mean() > 5


def test_distractors_keep_clear_of_each_other_and_of_a_cube_that_moves(varied):
    randomiser, states = varied
    stage, model = randomiser.stage, randomiser.stage.model
    cube = next(each for each in stage.instances if each.is_object)
    start = model.jnt_qposadr[model.body_jntadr[cube.body]]
    tour = states.repeat(30, axis=0)
    tour[:, start : start + 2] = path = np.linspace((0.3, -0.4), (0.7, 0.4), 30)
    spare = np.array([i.geoms[0] for i in stage.instances if i.kind == DISTRACTOR])
    for draw in range(30):
        randomiser.set(TakeVariant("", draw, tour), 0, tour[0])
        shown = spare[stage.renderer.visible[spare]]
        places, radii = stage.data.geom_xpos[shown, :2], np.hypot(*model.geom_aabb[shown, 3:5].T)
        to_path = np.linalg.norm(places[:, None] - path, axis=2).min(axis=1)
        assert (to_path > radii + model.geom_size[cube.geoms[0], 0]).all()
        between = np.linalg.norm(places[:, None] - places, axis=2) - radii - radii[:, None]
        assert (between[np.triu_indices(len(shown), 1)] > 0).all()


def test_patterns_are_all_different_and_tile_without_a_seam():
    patterns = [draw_pattern(np.random.default_rng(seed)).astype(int) for seed in range(40)]
    assert len({pattern.tobytes() for pattern in patterns}) == len(patterns)
    for pattern in (*patterns, *(each.swapaxes(0, 1) for each in patterns)):
        steps = abs(pattern - np.roll(pattern, 1, axis=0)).mean(axis=(1, 2))
        assert steps[0] <= 1.5 * steps[1:].max() + 1


def test_distractors_stand_near_the_objects_wherever_those_are(varied):
    randomiser, states = varied
    stage, model, behind = randomiser.stage, randomiser.stage.model, states.copy()
    for cube in (each for each in stage.instances if each.is_object):
        start = model.jnt_qposadr[model.body_jntadr[cube.body]]
        behind[:, start : start + 2] = -0.2, 0.5
    spare = np.array([i.geoms[0] for i in stage.instances if i.kind == DISTRACTOR])
    for draw in range(10):
        randomiser.set(TakeVariant("", draw, behind), 0, behind[0])
        places = stage.data.geom_xpos[spare[stage.renderer.visible[spare]], :2]
        assert len(places) >= 2
        assert abs(places - (-0.2, 0.5)).max() <= 0.3
