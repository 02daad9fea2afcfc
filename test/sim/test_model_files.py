"""Models that are spread over several files, and objects and models that make no sense."""

import numpy as np
import PIL.Image
import pytest
import trimesh

from demoforge_core.errors import ConfigError
from demoforge_core.task.objects import ObjectDescription
from demoforge_sim.scene.models import load_object
from demoforge_sim.scene.shapes import GeomPoints
from demoforge_sim.scene.sizes import check_parts
from scene_files import CUBE, simulate

AT = {"centre": [0.6, 0.3]}
BALL = '<geom size=".03"/>'


def write(path, body, assets="", head=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    world = f'<worldbody><body name="top">{body}</body></worldbody>'
    path.write_text(f"<mujoco>{head}<asset>{assets}</asset>{world}</mujoco>")
    return path


@pytest.fixture
def shelf(tmp_path):
    """It attaches a box twice, which attaches a knob. Both name their mesh `part.stl`."""
    for folder, extents in (("box/meshes", (0.1, 0.06, 0.04)), ("box/knob", (0.01, 0.01, 0.02))):
        (tmp_path / folder).mkdir(parents=True)
        trimesh.creation.box(extents).export(tmp_path / folder / "part.stl")
    PIL.Image.new("RGB", (4, 4), (10, 200, 30)).save(tmp_path / "box/paint.png")
    mesh = '<mesh file="part.stl"/>'
    write(tmp_path / "box/knob/knob.xml", '<geom type="mesh" mesh="part" pos="0 0 .03"/>', mesh)
    write(
        tmp_path / "box/box.xml",
        '<geom type="mesh" mesh="part" material="paint" euler="0 0 1.570796"/>'
        '<attach model="knob" body="top" prefix="knob_"/>',
        f'{mesh}<model name="knob" file="knob/knob.xml"/><texture file="paint.png"/>'
        '<material name="paint" texture="paint"/>',
        '<compiler meshdir="meshes" angle="radian"/>',
    )
    boxes = "".join(
        f'<frame pos="0 0 {z}"><attach model="box" body="top" prefix="{prefix}"/></frame>'
        for prefix, z in (("lower_", 0.02), ("upper_", 0.08))
    )
    model = '<model name="box" file="../box/box.xml"/>'
    write(tmp_path / "shelf/shelf.xml", boxes, model, '<compiler meshdir="elsewhere"/>')
    return "shelf/shelf.xml"


@pytest.mark.parametrize("as_scene", [False, True])
def test_attached_models_bring_their_meshes_and_textures(tmp_path, shelf, as_scene):
    described = {"body": "top"} if as_scene else {"model": shelf, "fixed": True}
    keys = {"scene": shelf} if as_scene else {}
    simulation = simulate(tmp_path, {"shelf": described}, {"shelf": AT}, **keys)
    model, data = simulation.model, simulation.data
    for part, extents in (("upper_top", (0.06, 0.1, 0.04)), ("lower_knob_top", (0.01, 0.01, 0.02))):
        geoms = np.flatnonzero(model.geom_bodyid == simulation.objects.body[f"shelf/{part}"])
        for geom in geoms:
            low, high = GeomPoints(model).bounds(data, np.array([geom]))
            assert high - low == pytest.approx(extents, abs=1e-4)
        assert model.geom_contype[geoms].any()
    paints = [model.texture(n) for n in range(model.ntex) if "paint" in model.texture(n).name]
    assert [each.data[0, 0].tolist() for each in paints] == [[10, 200, 30]] * 2


@pytest.mark.parametrize(
    ("body", "assets", "message"),
    [
        (BALL, '<model file="gone.xml"/>', r"gone.xml: no such file. It is named in <model>"),
        (BALL, '<model file="own.xml"/>', "own.xml: it includes or attaches itself"),
        (BALL, '<model file="typo.xml"/>', "typo.xml, line 1, at 'geom': there is no attribute"),
        ('<attach model="lid" body="top" prefix="a"/>', "", "'lid', which no <model> defines"),
        (f'<body><joint axis="0 0 0"/>{BALL}</body>', "", "axis cannot be all zeros"),
        ('<geom size=".03" zaxis="0 0 0"/>', "", "an orientation has a zero axis"),
        ('<geom type="mesh"/>', "", 'a geom of type mesh needs mesh="NAME"'),
        ('<geom type="mesh" mesh="m"/>', '<mesh name="m" vertex="0 0 0 1 0 0"/>', "empty or flat"),
    ],
)
def test_a_mistake_is_named_with_the_file_that_has_it(tmp_path, body, assets, message):
    write(tmp_path / "typo.xml", '<geom sise="1"/>')
    path = write(tmp_path / "own.xml", body, assets)
    with pytest.raises(ConfigError, match=message):
        load_object(path, ObjectDescription(model=path))


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"shape": "box", "size": [20, 20, 20]}, "40 m across.*millimetres.* 0.001, .* 0.04 m"),
        ({"shape": "tube", "size": [3, 4, 2]}, "8 m across.*centimetres.* 0.01, .* 0.08 m"),
        ({"shape": "sphere", "size": [2e-5]}, "4e-05 m across.* 1000, .* 0.04 m"),
        ({"shape": "capsule", "size": [0.1, 0.9], "rpy": [np.pi / 2, 0, 0]}, "2 m .*`fixed: true`"),
    ],
)
def test_parts_in_another_unit_are_refused_with_the_factor(part, message):
    with pytest.raises(ConfigError, match=message):
        check_parts(ObjectDescription(parts=[part]))


def test_a_task_names_the_object_whose_parts_are_too_far_apart(tmp_path):
    far = {"parts": [*CUBE["parts"], CUBE["parts"][0] | {"position": [0, 0, 40]}]}
    with pytest.raises(ConfigError, match=r"objects.cube: parts: it is 40 m across"):
        simulate(tmp_path, {"cube": far}, {"cube": AT})
