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


def _columns(**types: Any) -> np.dtype[Any]:
    return np.dtype(list(types.items()), align=True)


_VECTOR, _MATRIX = (float, 3), (float, 9)

CAMERA = _columns(
    position=_VECTOR,
    rotation=_MATRIX,  # MuJoCo's: it looks along -z, with +y up
    fx=float,
    fy=float,
    cx=float,
    cy=float,
    near=float,
    far=float,
    max_error=float,  # the angle by which a simplified mesh may be off
)
GEOM = _columns(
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
LEVEL = _columns(error=float, first_vertex=int, vertex_count=int, first_face=int, face_count=int)
"""One level of detail of a shape. The finest comes first."""
CORNERS = _columns(normals=(np.float32, 9), uvs=(np.float32, 6))
"""What a face has at its three corners."""
LIGHT = _columns(
    position=_VECTOR,
    direction=_VECTOR,
    is_directional=bool,
    ambient=_VECTOR,
    diffuse=_VECTOR,
    specular=_VECTOR,
    attenuation=_VECTOR,
    min_cosine=float,  # of a spot's cone
    exponent=float,
)
PROJECTED = _columns(x=float, y=float, depth=float, column=np.int16, row=np.int16, beyond=np.int32)
"""A vertex in the image. Its x and y are times its depth, and so are defined behind the camera.
`column` and `row` are of the next pixel to the right and below. `beyond` has a bit for each way
of being out of sight."""
TRIANGLE = _columns(edges=_MATRIX, geom=np.int32, face=np.int32, first_vertex=np.int32)
"""A face in the image. `edges` times (x, y, 1) gives its corners' weights, times the nearness."""


class SceneTables(NamedTuple):
    geoms: Table
    """The model's, and last the sky."""
    lights: Table
    levels: Table
    vertices: NDArray[np.float32]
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
    projected: Table
    candidates: NDArray[np.uint32]
    """The faces of one geom that may cover a pixel."""
    distances: NDArray[np.float64]
    """Of the transparent geoms that are still to be drawn."""
    samples: Samples
    layer: NDArray[np.uint8]
    """One row of a transparent geom, before it is blended."""
