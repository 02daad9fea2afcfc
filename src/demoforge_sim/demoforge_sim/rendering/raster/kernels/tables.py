"""What the kernels read and write.

A pixel's middle is at whole x and y, from the top left. Nearness is one over depth: unlike depth,
it is linear across the image of a triangle.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Table: TypeAlias = NDArray[Any]
Row: TypeAlias = Any

NO_TEXTURE, BY_CORNERS, FROM_ABOVE, AS_A_CUBE = range(4)
"""How a texture is laid on a geom."""
NOTHING = -1


def columns(**types: Any) -> np.dtype[Any]:
    return np.dtype(list(types.items()), align=True)


_VECTOR, _MATRIX = (float, 3), (float, 9)

CAMERA = columns(
    position=_VECTOR,
    rotation=_MATRIX,  # MuJoCo's: it looks along -z, with +y up
    fx=float,
    fy=float,
    cx=float,
    cy=float,
    near=float,
    far=float,
    max_error=float,  # the angle by which a simplified mesh may be off
    rays=_MATRIX,  # times (x, y, 1), the step in the world for each metre of depth. Set by `draw`
)
GEOM = columns(
    position=_VECTOR,
    rotation=_MATRIX,
    scale=_VECTOR,  # from its shape's units to metres
    centre=_VECTOR,  # of its shape's bounding box
    half_size=_VECTOR,
    first_level=int,
    last_level=int,
    is_plane=bool,
    colour=_VECTOR,
    alpha=float,
    emission=float,
    specular=float,
    shininess=float,
    mapping=int,
    texture_scale=_VECTOR,  # from its shape's units to texture coordinates
    texture_start=int,
    texture_side=int,
    texture_stride=int,  # from one face of a cube to the next
)
LEVEL = columns(error=float, first_vertex=int, vertex_count=int, first_face=int, face_count=int)
"""One level of detail of a shape. The finest comes first."""
CORNERS = columns(normals=(np.float32, 9), uvs=(np.float32, 6))
"""What a face has at its three corners."""
LIGHT = columns(
    position=_VECTOR,
    direction=_VECTOR,
    is_directional=bool,
    is_glossy=bool,  # whether it has any specular part
    ambient=_VECTOR,
    diffuse=_VECTOR,
    specular=_VECTOR,
    attenuation=_VECTOR,
    min_cosine=float,  # of a spot's cone
    exponent=float,
)
VERTEX = columns(x=np.float32, y=np.float32, z=np.float32)
TRIANGLE = columns(
    edges=_MATRIX,  # times (x, y, 1), its corners' weights times the nearness
    normals=_MATRIX,  # times (x, y, 1), a normal in the world. Set when it is first lit
    geom=np.int32,
    face=np.int32,
    first_vertex=np.int32,
    spacing=np.int32,  # the pixels between its samples of light, or NOTHING until it is first lit
    is_flat=bool,  # whether its corners have one normal. Set with `normals`
)
"""A face in the image."""


class SceneTables(NamedTuple):
    geoms: Table
    """The model's, and last the sky."""
    lights: Table
    levels: Table
    vertices: Table
    faces: NDArray[np.uint32]
    """Each counts its vertices from its level's first."""
    corners: Table
    texels: NDArray[np.int64]
    """Each holds a texel in its lower half, as bytes from red, and the next to the right above."""


class Samples(NamedTuple):
    """What is known of each pixel of one row."""

    light: NDArray[np.int64]
    upper: NDArray[np.int64]
    lower: NDArray[np.int64]
    """With `upper`, the four texels around it."""
    place: NDArray[np.uint16]
    """Where it is between them: rightward in the low byte, and downward in the high one."""


class Buffers(NamedTuple):
    nearness: NDArray[np.float32]
    owners: NDArray[np.int32]
    """For each pixel, the number of the triangle that it shows, or NOTHING."""
    triangles: Table
    projected: NDArray[np.float64]
    """Three rows: the x, y and depth of one geom's vertices. The x and y are times the depth, and
    so are defined behind the camera."""
    cells: NDArray[np.int32]
    """For each of those, the next pixel to the right and below: its row above its column, in 16
    bits each."""
    candidates: NDArray[np.uint32]
    """The faces of one geom that may cover a pixel."""
    distances: NDArray[np.float64]
    """Of the transparent geoms that are still to be drawn."""
    samples: Samples
    layer: NDArray[np.uint8]
    """One row of a transparent geom, before it is blended."""
