"""The fast quality, against MuJoCo's own renderer and against geometry."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import mujoco
import numpy as np
import pytest

from demoforge_data.video.h264 import Size
from demoforge_sim.rendering.gl_context import make_contexts
from demoforge_sim.rendering.renderer import Renderer

SIZE = Size(256, 192)
WORLD = """
<mujoco>
  <statistic extent="1"/>
  <visual><map znear="0.2"/><quality offsamples="0" shadowsize="0"/></visual>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1=".3 .5 .9" rgb2=".9 .6 .2" width="32"/>
    <texture name="flat" type="2d" builtin="checker" rgb1="1 .3 .2" rgb2=".2 .4 1"
      width="64" height="64"/>
    <texture name="cube" builtin="checker" rgb1="1 1 .2" rgb2=".2 .2 .2" width="64"/>
    <material name="flat" texture="flat" texrepeat="2 1"/>
    <material name="uniform" texture="flat" texrepeat="3 3" texuniform="true"/>
    <material name="cube" texture="cube"/>
    <hfield name="hills" nrow="2" ncol="3" size=".2 .15 .1 .05" elevation="0 1 .5 .3 0 1"/>
    <mesh name="bare" vertex="0 0 0 .3 0 0 0 .2 0 0 0 .35"/>
    <mesh name="mapped" vertex="0 0 0 .3 0 0 0 .2 0 0 0 .35" face="0 2 1 0 1 3 0 3 2 1 2 3"
      texcoord="0 0 1 0 0 1 1 1"/>
  </asset>
  <worldbody>
    <light pos="0 -1 3" dir="0 .3 -1" cutoff="80"/>
    <camera name="front" pos="0 -1.5 0.9" xyaxes="1 0 0 0 .35 1" fovy="55"/>
    <camera name="close" pos="0 -0.3 0.2" xyaxes="1 0 0.2 0 0 1" fovy="100"/>
    <geom type="plane" size="3 3 0.1" material="uniform"/>
    {}
  </worldbody>
</mujoco>
"""
SHAPES = (
    'type="sphere" size=".15"',
    'type="capsule" size=".08 .12"',
    'type="ellipsoid" size=".1 .15 .2"',
    'type="cylinder" size=".12 .15"',
    'type="box" size=".1 .13 .16"',
    'type="mesh" mesh="bare"',
    'type="mesh" mesh="mapped"',
    'type="hfield" hfield="hills"',
)


def world(shapes, look):
    places = (f"{0.45 * (n % 4) - 0.7} {0.1 * (n // 4)} {0.2 + 0.45 * (n // 4)}" for n in range(8))
    geoms = (
        f'<geom {shape} {look} pos="{place}" euler="10 20 30"/>'
        for shape, place in zip(shapes, places, strict=False)
    )
    return mujoco.MjModel.from_xml_string(WORLD.format("".join(geoms)))


def by_mujoco(model, camera):
    """Give the image and the geom of each pixel."""
    data, scene, view = mujoco.MjData(model), mujoco.MjvScene(model, 100), mujoco.MjvCamera()
    view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.camera(camera).id
    mujoco.mj_forward(model, data)
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, view, 7, scene)
    gl, context = make_contexts(model, SIZE)
    images, viewport = (
        np.empty((2, SIZE.height, SIZE.width, 3), np.uint8),
        mujoco.MjrRect(0, 0, *SIZE),
    )
    for image, segment in zip(images, (0, 1), strict=True):
        scene.flags[
            [int(mujoco.mjtRndFlag.mjRND_SEGMENT), int(mujoco.mjtRndFlag.mjRND_IDCOLOR)]
        ] = segment
        mujoco.mjr_render(viewport, scene, context)
        mujoco.mjr_readPixels(image, None, viewport, context)
    context.free()
    gl.free()
    return images[0, ::-1].astype(int), images[1, ::-1, :, 0].astype(int) - 1


def by_us(model, camera, size=SIZE):
    with Renderer(model, size) as renderer:
        renderer.pose(model.qpos0)
        return renderer.render(camera), renderer.labels(camera)


@pytest.mark.usefixtures("gl")
@pytest.mark.parametrize(
    ("shapes", "look", "camera"),
    [
        (SHAPES, 'rgba=".2 .8 .8 1"', "front"),
        (SHAPES, 'material="flat"', "front"),
        (SHAPES[:6], 'material="cube"', "front"),
        (SHAPES[:7], 'rgba=".9 .8 .2 .4"', "front"),
        (SHAPES[:5], 'material="uniform"', "close"),
    ],
    ids=["plain", "flat texture", "cube texture", "transparent", "cut by the near plane"],
)
def test_each_shape_has_mujocos_outline_and_colours(shapes, look, camera):
    model = world(shapes, look)
    (expected, geoms), (image, labels) = by_mujoco(model, camera), by_us(model, camera)
    for geom in np.unique(geoms):
        theirs, ours = geoms == geom, labels.geoms == geom
        assert (theirs & ours).sum() >= 0.98 * (theirs | ours).sum(), geom
        assert abs(image - expected)[theirs & ours].mean() < 8, geom


def test_a_simplified_mesh_keeps_its_texture_across_a_seam():
    """A tube of many faces, whose texture goes once round it."""
    angles, heights = np.meshgrid(np.linspace(0, 2 * np.pi, 65), np.linspace(-0.3, 0.3, 33))
    points = np.dstack([0.2 * np.cos(angles), 0.2 * np.sin(angles), heights]).round(6)
    corner = np.arange(angles.size).reshape(angles.shape)[:-1, :-1].reshape(-1, 1)
    spec = mujoco.MjSpec.from_string(WORLD.format(""))
    spec.add_mesh(
        name="tube",
        uservert=points.ravel(),
        userface=(corner + np.array([0, 1, 66, 0, 66, 65])).ravel(),
        usertexcoord=np.dstack([angles / (2 * np.pi), heights / 0.6 + 0.5]).ravel(),
        inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
    )
    tube = {"meshname": "tube", "material": "flat", "pos": (0, 0, 0.4), "quat": (1, 0, 0, -1)}
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, **tube)
    model = spec.compile()
    (small, labels), (large, _) = (by_us(model, "front", Size(n, n)) for n in (96, 96 * 9))
    inside, sampled = labels.geoms == 1, large[4::9, 4::9]
    is_red = [image[inside][:, 0] > image[inside][:, 2] for image in (small, sampled)]
    assert 0.3 < is_red[0].mean() < 0.7
    assert (is_red[0] == is_red[1]).mean() > 0.93


def test_a_distant_texture_is_filtered_to_its_mean():
    model = world((), "")
    model.material("uniform").texrepeat = 2000
    image, labels = by_us(model, "front")
    floor = image[labels.geoms == 0].astype(float)
    assert floor[:, 0] / floor[:, 2] == pytest.approx(1, abs=0.05)


def test_edges_through_the_middles_of_pixels_leave_no_gap():
    xml = '<mujoco><worldbody><camera name="c" pos="0 0 1"/><geom type="plane" size="1 1 1"/>'
    _, labels = by_us(
        mujoco.MjModel.from_xml_string(f"{xml}</worldbody></mujoco>"), "c", Size(65, 65)
    )
    assert (labels.geoms == 0).all()
    assert labels.depth == pytest.approx(1, abs=1e-5)


def test_a_state_that_is_not_finite_draws_what_is_left(simulation):
    with Renderer(simulation.model, SIZE) as renderer:
        renderer.pose(np.full(simulation.model.nq, np.nan))
        assert (renderer.labels("cam1").geoms == simulation.model.geom("floor").id).mean() > 0.5


def test_threads_with_a_renderer_each_draw_the_same(simulation):
    def film(_):
        with closing(Renderer(simulation.model, Size(64, 64))) as renderer:
            frames = []
            for turn in np.linspace(0, 1, 20):
                renderer.pose(simulation.data.qpos + turn * (np.arange(simulation.model.nq) == 0))
                frames.append(renderer.render("cam2"))
            return np.array(frames)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(film, range(2))
    assert np.array_equal(first, second)
    assert not np.array_equal(first[0], first[-1])
