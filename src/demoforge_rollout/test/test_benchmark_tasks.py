"""The five hard tasks: their ranges and clearances, measured from the models, and their scripts."""

import math
from functools import cache
from itertools import product

import mujoco
import numpy as np
import pytest

from demoforge_core.geometry.poses import invert, make_pose, rotation_from_rpy
from demoforge_core.task import load_task
from demoforge_core.task.success import SuccessMonitor
from demoforge_robot.ik.path import PathIk
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_rollout.teleoperation import ScriptedRig
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import build_scene

STILL = (0, 0, 0)
# Whole extents along x and y in metres, and of yaw in degrees: narrow, then wide.
RANGES = {
    "stack_three": {
        f"{colour}_cube": ((0.2, 0.2, 360), (0.4, 0.4, 360)) for colour in ("red", "green", "blue")
    },
    "threading": {
        "needle": ((0.15, 0.1, 60), (0.25, 0.1, 240)),
        "tripod": (STILL, (0.25, 0.1, 120)),
    },
    "coffee": {"pod": ((0.06, 0.06, 0), (0.25, 0.13, 0)), "machine": (STILL, (0.1, 0.1, 90))},
    "mug_cleanup": {
        "mug": ((0.3, 0.15, 360), (0.4, 0.15, 360)),
        "cabinet": (STILL, (0.2, 0.1, 60)),
    },
    "sort": {
        "cube": ((0.03, 0.08, 360), (0.4, 0.2, 360)),
        "can": ((0.03, 0.08, 0), (0.4, 0.2, 0)),
        "sponge": ((0.03, 0.08, 360), (0.4, 0.2, 360)),
        "blue_bowl": (STILL, (0.4, 0.15, 0)),
        "white_bowl": (STILL, (0.4, 0.15, 0)),
    },
}


@cache
def simulation_of(name):
    task = load_task(name)
    return Simulation(task, build_scene(task))


def started(name):
    simulation = simulation_of(name)
    simulation.reset("narrow", 0, 0)
    return simulation


def put(simulation, name, near, offset):
    """Put an object, level and facing +x, at an offset from an object or a part."""
    start = simulation.model.jnt_qposadr[simulation.objects.free[name]]
    position = simulation.world().poses[near][:3] + offset
    simulation.data.qpos[start : start + 7] = (*position, 1, 0, 0, 0)
    mujoco.mj_forward(simulation.model, simulation.data)


def set_joint(simulation, name, position):
    simulation.data.qpos[simulation.objects.joint_addresses()[name]] = position
    mujoco.mj_forward(simulation.model, simulation.data)


def rays(simulation, origin, directions):
    """Measure the distance to the nearest surface in each direction."""
    model, data, origin = simulation.model, simulation.data, np.array(origin, float)
    found = np.zeros(1, np.int32)
    return np.array(
        [
            mujoco.mj_ray(model, data, origin, np.array(d, float), None, 1, -1, found)
            for d in directions
        ]
    )


def circle(first, second):
    angles = np.linspace(0, math.tau, 97)[:, None]
    return np.cos(angles) * first + np.sin(angles) * second


def unmet_after_settling(simulation):
    simulation.step(500)
    mujoco.mj_kinematics(simulation.model, simulation.data)
    return SuccessMonitor(simulation.task.success).first_unmet(simulation.world())


@pytest.mark.parametrize("name", RANGES)
def test_the_ranges_are_as_published_and_in_reach_and_in_view(name):
    task = simulation_of(name).template
    assert task.table
    assert list(task.layouts) == ["narrow", "wide"]
    arm, camera = task.robot.arms["arm"], task.cameras["cam1"]
    ik, down = PathIk(measure_chain(arm)), rotation_from_rpy(roll=math.pi)
    assert set(RANGES[name]) == set(task.objects)
    for thing, extents in RANGES[name].items():
        for layout, (x, y, degrees) in zip(task.layouts.values(), extents, strict=True):
            place = layout[thing]
            assert (*place.spread, place.yaw_spread) == pytest.approx(
                (x / 2, y / 2, math.radians(degrees) / 2), abs=1e-4
            )
            for signs, z in product(product((-1, 1), repeat=2), (0, 0.1)):
                corner = (*(place.centre + np.multiply(signs, place.spread)), z)
                assert ik.solve(make_pose(corner, down), np.array(arm.home)) is not None
                across, up, back = invert(camera.pose())[:3] @ (*corner, 1)
                half_view = math.tan(math.radians(camera.fovy_deg) / 2)
                assert max(abs(across), abs(up)) < -back * half_view


def test_the_ring_leaves_the_needle_at_most_3_mm_a_side():
    simulation = started("threading")
    poses = simulation.world().poses
    ring = rays(simulation, poses["tripod"][:3], circle((0, 1, 0), (0, 0, 1)))
    clearance = ring - simulation.model.geom("object-needle/shaft").size[0]
    assert 0.0028 < clearance.min() <= clearance.max() <= 0.003
    assert not simulation.task.is_fixed("tripod")


def test_the_holder_leaves_the_pod_at_most_2_mm_a_side():
    simulation = started("coffee")
    poses, around = simulation.world().poses, circle((1, 0, 0), (0, 1, 0))
    holder = rays(simulation, poses["machine/holder"][:3] + np.array([0, 0, 0.02]), around)
    clearance = holder - rays(simulation, poses["pod"][:3], around)
    assert 0.0017 < clearance.min() <= clearance.max() <= 0.002


def test_the_mug_is_hollow():
    simulation = started("mug_cleanup")
    mouth = simulation.world().poses["mug"][:3] + np.array([0, 0, 0.03])
    assert rays(simulation, mouth, [(0, 0, -1)])[0] > 0.055
    assert rays(simulation, mouth, circle((1, 0, 0), (0, 1, 0))) == pytest.approx(0.028, abs=0.001)


@pytest.mark.parametrize(
    ("offset", "unmet"), [((-0.04, 0, 0), None), ((-0.1, 0, 0), 0), ((-0.04, 0, 0.021), 0)]
)
def test_only_a_needle_that_hangs_well_through_the_ring_counts(offset, unmet):
    put(simulation := started("threading"), "needle", "tripod", offset)
    assert unmet_after_settling(simulation) == unmet


@pytest.mark.parametrize(
    ("height", "lid", "unmet"), [(0.023, 0, None), (0.023, 0.3, 1), (0.079, 0, 0)]
)
def test_the_pod_must_be_in_and_the_lid_does_not_shut_itself(height, lid, unmet):
    put(simulation := started("coffee"), "pod", "machine/holder", (0, 0, height))
    set_joint(simulation, "machine/hinge", lid)
    assert unmet_after_settling(simulation) == unmet


@pytest.mark.parametrize(
    ("height", "slide", "unmet"), [(0.037, 0, None), (0.037, 0.015, 2), (0.133, 0, 0)]
)
def test_the_mug_must_be_in_the_drawer_and_the_drawer_shut(height, slide, unmet):
    set_joint(simulation := started("mug_cleanup"), "cabinet/slide", slide)
    put(simulation, "mug", "cabinet/drawer", (0, 0, height))
    assert unmet_after_settling(simulation) == unmet


@pytest.mark.parametrize(
    ("places", "unmet"),
    [
        ({"can": ("blue_bowl", 0)}, None),
        ({"can": ("white_bowl", 0)}, 0),
        ({"cube": ("blue_bowl", 0)}, 0),
        ({"can": ("blue_bowl", -0.022), "cube": ("blue_bowl", 0.022)}, 5),
    ],
)
def test_only_the_named_object_in_the_named_bowl_counts(places, unmet):
    simulation = simulation_of("sort")
    simulation.reset("narrow", 0, 0, {"item": "can", "colour": "blue"})
    assert simulation.task.instruction == "Put the can in the blue bowl"
    for thing, (bowl, x) in places.items():
        put(simulation, thing, bowl, (x, 0, 0.03))
    assert unmet_after_settling(simulation) == unmet


@pytest.mark.slow
@pytest.mark.parametrize("name", RANGES)
def test_the_imperfect_script_does_the_task_on_a_wide_layout(name):
    simulation = simulation_of(name)
    rig = ScriptedRig(simulation.template, scene=simulation.scene, imperfect=True)
    take = rig.attempt("wide", 0, 1)
    assert rig.failure is None
    assert take.meta.task_success_at_stop
