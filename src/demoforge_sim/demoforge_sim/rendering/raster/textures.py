"""Gathers a model's textures, with their mipmaps, into one array."""

import math
from typing import Any, NamedTuple

import mujoco
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from demoforge_data.video.h264 import Image
from demoforge_sim.rendering.raster.kernels.mipmaps import build_mipmaps

_SHARES = np.arange(256) / 255
_SRGB_TO_LINEAR = np.round(
    255 * np.where(_SHARES <= 0.04045, _SHARES / 12.92, ((_SHARES + 0.055) / 1.055) ** 2.4)
).astype(np.uint8)


class TexturePlace(NamedTuple):
    start: int
    side: int
    stride: int
    """From one face of a cube to the next, or 0 if they are all alike."""


class TextureLibrary:
    """The textures that have been asked for so far.

    Each is made square, with a power of two as its side, and is followed by its halvings.
    """

    def __init__(self, model: Any, max_side: int) -> None:
        self._model, self._max_side = model, max_side
        self._places: dict[int, TexturePlace] = {}
        self.texels = np.zeros(0, np.int64)

    def find(self, textures: list[int]) -> list[TexturePlace]:
        if new := [texture for texture in dict.fromkeys(textures) if texture not in self._places]:
            end = len(self.texels)
            for texture in new:
                side, faces = self._side(texture), len(self._faces(texture))
                length = (4 * side * side - 1) // 3
                self._places[texture] = TexturePlace(end, side, length if faces > 1 else 0)
                end += faces * length
            self.texels = np.append(self.texels, np.empty(end - len(self.texels), np.int64))
            for texture in new:
                self.reload(texture)
        return [self._places[texture] for texture in textures]

    def reload(self, texture: int) -> None:
        """Take up a texture's new pixels."""
        if texture not in self._places:
            return
        (start, side, stride), faces = self._places[texture], self._faces(texture)
        if self._model.tex_colorspace[texture] == int(mujoco.mjtColorSpace.mjCOLORSPACE_SRGB):
            faces = _SRGB_TO_LINEAR[faces]
        for number, face in enumerate(faces):
            build_mipmaps(_square_rows(face, side), self.texels[start + number * stride :])

    def _faces(self, texture: int) -> Image:
        model = self._model
        width, height, channels = (
            int(each[texture]) for each in (model.tex_width, model.tex_height, model.tex_nchannel)
        )
        pixels = model.tex_data[model.tex_adr[texture] :][: width * height * channels]
        is_flat = model.tex_type[texture] == int(mujoco.mjtTexture.mjTEXTURE_2D)
        rows = height if is_flat else width
        faces = pixels.reshape(-1, rows, width, channels)
        return np.asarray(faces[..., :3] if channels >= 3 else faces[..., [0, 0, 0]])

    def _side(self, texture: int) -> int:
        longest = max(self._faces(texture).shape[1:3])
        # A small one is enlarged, so that its sharp edges stay sharp.
        rounded = math.ceil if longest < 512 else round
        return min(1 << rounded(math.log2(longest)), self._max_side)


def _square_rows(pixels: Image, side: int) -> NDArray[np.uint8]:
    if pixels.shape[:2] != (side, side):
        bilinear = PIL.Image.Resampling.BILINEAR
        pixels = np.array(PIL.Image.fromarray(pixels).resize((side, side), bilinear))
    return np.ascontiguousarray(pixels).reshape(side, -1)
