"""Reads the frame buffer, and the shader that puts labels in it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
from OpenGL import GL
from OpenGL.GL.shaders import compileProgram, compileShader

from demoforge_data.video.h264 import Image, Size

_VERTEX = """#version 120
varying vec3 normal;
void main() {
    normal = gl_NormalMatrix * gl_Normal;
    gl_FrontColor = gl_Color;
    gl_Position = ftransform();
}"""
_FRAGMENT = """#version 120
varying vec3 normal;
void main() { gl_FragColor = vec4(0.5 + 0.5 * normalize(normal), gl_Color.r); }"""


class FrameBuffer:
    def __init__(self, size: Size) -> None:
        self._size = size

    @staticmethod
    def driver() -> str:
        return str(GL.glGetString(GL.GL_RENDERER).decode(errors="replace"))

    @staticmethod
    def sample_one_mipmap(textures: Iterable[int]) -> None:
        for texture in textures:
            GL.glBindTexture(GL.GL_TEXTURE_2D, int(texture))
            GL.glTexParameteri(
                GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_NEAREST
            )

    def rgba(self) -> Image:
        """Read the pixels, bottom row first. Alpha is zero where nothing was drawn."""
        pixels = np.empty((self._size.height, self._size.width, 4), np.uint8)
        GL.glReadPixels(0, 0, *self._size, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
        return pixels

    def upright(self, rgba: Image) -> Image:
        """Flip the rows and drop alpha. A channel at a time is four times as fast."""
        image = np.empty((*rgba.shape[:2], 3), np.uint8)
        for channel in range(3):
            image[..., channel] = rgba[::-1, :, channel]
        return image

    @contextmanager
    def labelling(self) -> Iterator[None]:
        """Draw labels: a pixel gets its normal in the camera's frame, and as alpha its geom's red.

        MuJoCo's renderer has no shaders of its own, and so leaves this one in place.
        """
        GL.glUseProgram(self._program)
        try:
            yield
        finally:
            GL.glUseProgram(0)

    @cached_property
    def _program(self) -> int:
        stages = (_VERTEX, GL.GL_VERTEX_SHADER), (_FRAGMENT, GL.GL_FRAGMENT_SHADER)
        return int(compileProgram(*(compileShader(*stage) for stage in stages)))


def lay_over(rgba: Image, backdrop: Image) -> None:
    """Fill in whatever was not drawn from the backdrop."""
    pixels = rgba.view("<u4")
    np.copyto(pixels, backdrop.view("<u4"), where=pixels < 1 << 24)
