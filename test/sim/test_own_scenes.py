"""Objects with joints, fixed objects, tables, whole scenes, and layouts among them."""

import re

import numpy as np
import pytest

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import invert, unflatten
from demoforge_sim.drafting.stored_models import StoredModels
from scene_files import CAN, CUBE, DRAWER, FIXED_CABINET, simulate

AT = {"centre": [0.6, 0.3]}
ASIDE = {"centre": [0.5, -0.2]}
KITCHEN = f"""
<mujoco>
  <worldbody>
    <geom name="counter" type="box" size=".4 .6 .02" pos=".7 0 .03"/>
    <geom name="ceiling" type="box" size="2 2 .02" pos="0 0 2.5"/>
    <body name="chest" pos=".8 .3 .05">{DRAWER}</body>
    <body name="rod" pos=".8 -.3 .06" euler="0 90 0">
      <freejoint/><geom type="box" size=".01 .01 .05"/>
    </body>
  </worldbody>
</mujoco>
"""
BOX_URDF = """
<robot name="box">
  <link name="base">
    <collision><origin xyz="0 0 30"/><geometry><box size="100 100 60"/></geometry></collision>
  </link>
  <link name="top lid">
    <collision><origin xyz="50 0 5"/><geometry><box size="100 100 10"/></geometry></collision>
    <inertial>
      <origin xyz="50 0 5"/><mass value="0.1"/>
      <inertia ixx="80" iyy="80" izz="150" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="hinge" type="revolute">
    <parent link="base"/><child link="top lid"/><origin xyz="-50 0 60"/><axis xyz="0 -1 0"/>
    <limit lower="0" upper="2" effort="1" velocity="1"/><dynamics friction="0.1"/>
  </joint>
</robot>
"""


def test_layouts_draw_joints_and_put_objects_on_and_in_others(tmp_path):
    layout = {
        "cabinet": AT | {"yaw_spread": 1, "joints": {"slide": [0.12, 0.15]}},
        "can": {"rests_on": "cabinet", "centre": [0.02, 0], "spread": [0.03, 0.03]},
        "cube": {"inside": "cabinet/drawer", "centre": [0.04, 0]},
    }
    objects = {"cabinet": FIXED_CABINET, "can": CAN, "cube": CUBE}
    simulation, slides = simulate(tmp_path, objects, layout, table={}), set()
    for attempt in range(5):
        simulation.reset("", 1, attempt)
        world = simulation.world()
        inverse = invert(unflatten(world.poses["cabinet"]))
        at = {name: (inverse @ unflatten(pose))[:3, 3] for name, pose in world.poses.items()}
        slides.add(slide := world.joints["cabinet/slide"])
        assert 0.119 < slide < 0.151
        assert at["cabinet/drawer"] == pytest.approx((slide, 0, 0.015), abs=1e-6)
        assert at["cube"] == pytest.approx((slide + 0.04, 0, 0.038), abs=0.001)
        assert at["can"][:2] == pytest.approx((0.02, 0), abs=0.031)
        assert at["can"][2] == pytest.approx(0.175, abs=0.001)
    assert len(slides) == 5
    simulation.step(300)
    assert simulation.world().poses["can"] == pytest.approx(world.poses["can"], abs=0.001)


def test_a_fixed_object_withstands_a_kilonewton_while_its_drawer_yields(tmp_path):
    simulation = simulate(tmp_path, {"cabinet": FIXED_CABINET}, {"cabinet": AT})
    forces, bodies = simulation.data.xfrc_applied, simulation.objects.body
    forces[bodies["cabinet"]], forces[bodies["cabinet/drawer"], 0] = (0, 1000, 0, 0, 0, 100), 5
    simulation.step(500)
    world = simulation.world()
    assert world.poses["cabinet"] == pytest.approx((0.6, 0.3, 0, 0, 0, 0, 1), abs=1e-8)
    assert world.joints["cabinet/slide"] == pytest.approx(0.16, abs=0.002)
    assert simulation.objects.radius("cabinet") == pytest.approx(0.02**0.5)


def test_gaps_are_between_true_shapes_and_not_circles(tmp_path):
    rod = {"parts": [{"shape": "box", "size": [0.15, 0.01, 0.01]}]}
    layout = {"a": {"centre": [0.6, 0]}, "b": {"centre": [0.6, 0.03], "spread": [0, 0.02]}}
    simulation = simulate(tmp_path, {"a": rod, "b": rod}, layout)
    for attempt in range(10):
        simulation.reset("", 0, attempt)
        assert 0.04 <= simulation.world().poses["b"][1] <= 0.05


def test_a_scene_lends_its_bodies_and_its_surfaces(tmp_path):
    (tmp_path / "kitchen.xml").write_text(KITCHEN)
    objects = {"cabinet": {"body": "chest"}, "stick": {"body": "rod", "mass": 0.3}, "cube": CUBE}
    layout = {"cabinet": {"joints": {"slide": 0.1}}, "cube": ASIDE, "stick": {"centre": [0.8, 0]}}
    simulation = simulate(tmp_path, objects, layout, scene="kitchen.xml")
    at = {name: pose[:3] for name, pose in simulation.world().poses.items()}
    assert at["cabinet/drawer"] == pytest.approx((0.9, 0.3, 0.065), abs=0.001)
    assert at["cube"] == pytest.approx((0.5, -0.2, 0.07), abs=0.001)
    assert at["stick"] == pytest.approx((0.8, 0, 0.06), abs=0.001)
    assert simulation.model.body("object-stick").mass[0] == pytest.approx(0.3, rel=1e-4)
    moved = simulate(tmp_path, objects, {"cabinet": AT, "cube": ASIDE}, scene="kitchen.xml")
    assert moved.world().poses["cabinet"][:3] == pytest.approx((0.6, 0.3, 0.05))
    assert moved.world().poses["stick"][:3] == pytest.approx((0.8, -0.3, 0.06), abs=0.001)


def test_a_urdf_in_millimetres_keeps_its_hinge_once_it_is_scaled(tmp_path):
    (tmp_path / "box.urdf").write_text(BOX_URDF)
    layout = {"box": AT | {"joints": {"hinge": 1}}}
    with pytest.raises(ConfigError, match=r"box\.urdf: it is 100 m across.*`scale: 0\.001`"):
        simulate(tmp_path, {"box": {"model": "box.urdf"}}, layout)
    simulation = simulate(tmp_path, {"box": {"model": "box.urdf", "scale": 0.001}}, layout)
    simulation.step(500)
    world = simulation.world()
    assert world.poses["box/top_lid"][:3] == pytest.approx((0.55, 0.3, 0.06), abs=0.001)
    assert world.joints["box/hinge"] == pytest.approx(1, abs=0.01)


def test_a_slippery_object_slides_further_than_the_floor_would_let_it(tmp_path):
    objects = {"a": CUBE | {"friction": 0.1}, "b": CUBE}
    simulation = simulate(tmp_path, objects, {"a": AT, "b": ASIDE})
    simulation.data.joint("object-a").qvel[0] = 0.5
    simulation.step(400)
    assert simulation.world().poses["a"][0] - 0.6 == pytest.approx(0.25 / 1.962, rel=0.1)


@pytest.mark.parametrize("cabinet", [FIXED_CABINET, {"model": "cabinet.xml", "mass": 200}])
def test_a_can_comes_to_rest_in_a_drawer_and_on_a_cabinet(tmp_path, cabinet):
    layout = {
        "cabinet": AT | {"yaw": 0.4, "joints": {"slide": 0.15}},
        "a": {"inside": "cabinet/drawer", "centre": [0.04, 0.01]},
        "b": {"rests_on": "cabinet", "centre": [-0.03, 0.02]},
    }
    can = CAN | {"mass": 0.025}
    simulation = simulate(tmp_path, {"cabinet": cabinet, "a": can, "b": can}, layout, table={})
    for name in "ab":
        simulation.data.joint(f"object-{name}").qvel[3:] = (0.5, 0.3, 0)
    simulation.step(500)
    for _ in range(100):
        simulation.step()
        velocities = simulation.world().velocities
        assert max(np.linalg.norm(velocities[name]) for name in "ab") < 0.003


BLOCK = '<geom type="box" size=".02 .02 .02" {}/>'


@pytest.mark.parametrize("bits", [(1, 0), (0, 1), (2, 4)])
def test_models_collide_with_each_other_whatever_their_bits_and_not_within(tmp_path, bits):
    block = BLOCK.format('contype="{}" conaffinity="{}"'.format(*bits))
    halves = "".join(
        f'<body><joint name="{n}" type="slide" axis="1 0 0"/>{block}</body>' for n in "xy"
    )
    (tmp_path / "a.xml").write_text(
        f"<mujoco><worldbody><body>{block}{halves}</body></worldbody></mujoco>"
    )
    objects = {name: {"model": "a.xml"} for name in "ab"}
    world = simulate(tmp_path, objects, {"a": AT, "b": {"rests_on": "a"}}).world()
    assert world.poses["b"][2] == pytest.approx(0.06, abs=0.001)
    assert world.joints["a/x"] == pytest.approx(0, abs=0.001)


def test_a_scene_holds_objects_up_whatever_its_bits(tmp_path):
    shelf = BLOCK.format('pos=".6 .3 .02" contype="2" conaffinity="2"')
    (tmp_path / "k.xml").write_text(f"<mujoco><worldbody>{shelf}</worldbody></mujoco>")
    world = simulate(tmp_path, {"cube": CUBE}, {"cube": AT}, scene="k.xml").world()
    assert world.poses["cube"][2] == pytest.approx(0.06, abs=0.001)


def test_a_model_is_freed_from_the_world_that_its_file_had(tmp_path):
    (tmp_path / "a.xml").write_text(
        '<mujoco><worldbody><geom name="ground" type="plane" size="1 1 1"/><body name="a">'
        '<freejoint/><geom name="a" type="box" size=".02 .02 .02"/></body></worldbody>'
        '<equality><weld body1="a"/></equality>'
        '<contact><pair geom1="a" geom2="ground"/></contact></mujoco>'
    )
    world = simulate(tmp_path, {"a": {"model": "a.xml"}}, {"a": AT}).world()
    assert world.poses["a"][:3] == pytest.approx((0.6, 0.3, 0.02), abs=0.001)


def test_scale_reaches_the_ties_between_joints(tmp_path):
    block = BLOCK.format("")
    (tmp_path / "a.xml").write_text(
        f'<mujoco><worldbody><body>{block}<body pos="0 0 .05"><joint name="s" type="slide"/>{block}'
        f'</body><body pos="0 .1 0"><joint name="h"/>{block}</body></body></worldbody><equality>'
        '<joint joint1="s" joint2="h" polycoef="0 .1 0 0 0"/></equality></mujoco>'
    )
    model = simulate(tmp_path, {"a": {"model": "a.xml", "scale": 0.5}}, {"a": AT}).model
    assert model.eq_data[-1, :2] == pytest.approx((0, 0.05))


def touching(name, other):
    return {"success": [{"test": "touching", "object": name, "other": other}]}


@pytest.mark.parametrize(
    ("cube", "keys", "message"),
    [
        (AT, {}, "layouts.only: cabinet and cube start inside each other. Move"),
        (AT | {"spread": [0.01, 0]}, {}, "in 1000 of them, cabinet and cube start inside"),
        ({"centre": [0.45, 0], "z": 0.36}, {}, "cube starts inside the robot's arm"),
        ({"centre": [2, 0]}, {"table": {}}, "cube is not over the table"),
        ({"rests_on": "cabinet", "centre": [0.6, 0.3]}, {}, "in the frame of cabinet"),
        ({"rests_on": "cube"}, {}, "nothing can rest on itself"),
        ({"inside": "cabinet/door"}, {}, "Parts: cabinet/carcass, cabinet/drawer."),
        (ASIDE | {"joints": {"slide": 0}}, {}, "cube has no joint 'slide'. Joints: none."),
        (ASIDE | {"z": 0.01}, {}, "cube starts inside the floor"),
        ({}, {}, "layouts.only.cube.centre: is missing."),
        (ASIDE, touching("{item}", "floor"), "success[0].object: nothing fills {item}"),
        (ASIDE, touching("cube", "table"), "no object 'table'. Objects: cabinet, cube, arm, floor"),
        (ASIDE, touching({"item": None}, "floor"), 'YAML needs quotes round it: "{item}".'),
        (ASIDE, {"instruction": "Lift the {item}"}, "instruction: nothing fills {item}"),
        (ASIDE, touching("{a}", "arm") | {"variables": {"a": ["cube", "mug"]}}, "no object 'mug'"),
        (ASIDE, {"servo": {"kp": [2, 1]}}, "servo.kp: a range is the lowest and then the highest"),
        (ASIDE, {"scene": "nowhere.xml"}, "nowhere.xml: No such file"),
        (
            ASIDE,
            {"success": [{"test": "joint", "object": "cabinet", "joint": "door", "below": 1}]},
            "success[0].joint: cabinet has no joint 'door'. Joints: slide.",
        ),
        (
            ASIDE,
            {"success": [{"test": "joint", "object": "cabinet", "joint": "slide", "above": 14}]},
            "success[0]: slide is never above 14, since its range is 0 to 0.16. Units are",
        ),
    ],
)
def test_a_mistake_is_named_before_any_attempt(tmp_path, cube, keys, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        simulate(
            tmp_path,
            {"cabinet": FIXED_CABINET, "cube": CUBE},
            {"cabinet": AT, "cube": cube},
            **keys,
        )


def test_a_scene_that_cannot_settle_is_refused_and_a_running_one_is_left_alone(tmp_path):
    ball = {"parts": [{"shape": "sphere", "size": [0.02]}]}
    ramp = {"parts": [{"shape": "box", "size": [0.1, 0.1, 0.01], "rpy": [0.3, 0, 0]}]}
    layouts = {
        "flat": {"ramp": AT, "ball": ASIDE},
        "steep": {"ramp": AT, "ball": {"rests_on": "ramp"}},
    }
    objects = {"ramp": ramp | {"fixed": True}, "ball": ball}
    simulation = simulate(tmp_path, objects, {}, layouts=layouts)
    before = simulation.data.qpos.copy()
    with pytest.raises(ConfigError, match=r"steep: none of 10 draws settles.*ball falls off ramp"):
        simulation.reset("steep", 0, 0)
    assert np.array_equal(simulation.data.qpos, before)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<geom sise="1"/>', "a.xml, line 1, at 'geom': there is no attribute 'sise'."),
        ('<geom size="0,1"/>', "'size' should be numbers, with decimal points"),
        ('<geom type="box" size=".1"/>', "a geom needs a positive size in each dimension"),
        ('<geom size=".1" material="oak"/>', "uses the material 'oak', which it does not define."),
        ('<geom size=".1"/><body name="lid"><joint/></body>', "'lid': a body on a joint needs a"),
        ('<body><freejoint/><geom size=".1"/></body>' * 2, "Give it as the task's `scene`"),
    ],
)
def test_a_broken_model_is_explained_in_plain_words(tmp_path, body, message):
    (tmp_path / "a.xml").write_text(f"<mujoco><worldbody>{body}</worldbody></mujoco>")
    with pytest.raises(ConfigError, match=re.escape(message)):
        simulate(tmp_path, {"a": {"model": "a.xml"}}, {"a": AT})


def test_a_stored_instruction_with_plain_braces_is_drafted_so_that_it_loads(tmp_path):
    simulation = simulate(tmp_path, {"cube": CUBE}, {"cube": AT}, variables={"item": ["cube"]})
    task = simulation.template.model_copy(update={"instruction": "Lift the {red} {item}"})
    assert StoredModels(task, simulation.scene).content["instruction"] == "Lift the (red) {item}"
