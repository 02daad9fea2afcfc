"""Made-up square images of two colours, which tile."""

import math
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_data.video.h264 import Image
from demoforge_sim.synthetic.props import CANVAS_SIDE

Pattern: TypeAlias = tuple[NDArray[np.uint8], Array]
"""Each pixel's level, and for each level the share of the second colour."""

_LEVELS = np.arange(256)
_FALLOFFS = np.linspace(1, 2, 6)
"""The powers by which noise may weaken with its frequency."""


def draw_pattern(rng: np.random.Generator) -> Image:
    """Draw checks, stripes or clouds."""
    # Numba takes a third of a second to import.
    from demoforge_sim.rendering.raster.kernels.palette import apply_palette

    first, second = rng.uniform(30, 230, (2, 1)) + rng.uniform(-45, 45, (2, 3))
    levels, shares = (_checks, _stripes, _clouds, _clouds)[rng.integers(4)](rng)
    palette = (first + shares.clip(0, 1)[:, None] * (second - first)).clip(0, 255)
    image = np.empty((*levels.shape, 3), np.uint8)
    apply_palette(levels.ravel(), palette.astype(np.uint8).ravel(), image.ravel())
    return image


def _checks(rng: np.random.Generator) -> Pattern:
    return _checkerboard(int(rng.integers(1, 7))), _LEVELS / 255


@cache
def _checkerboard(count: int) -> NDArray[np.uint8]:
    wave = np.sin(count * np.arange(0.5, CANVAS_SIDE) * math.tau / CANVAS_SIDE)
    return np.asarray((wave * wave[:, None] * 30 + 0.5).clip(0, 1) * 255, np.uint8)


def _stripes(rng: np.random.Generator) -> Pattern:
    """Give each pixel the phase of a wave, which wraps round as a byte does."""
    turn = np.arange(CANVAS_SIDE) * 256 // CANVAS_SIDE
    across, down = (turn * rng.integers((1, -6), (9, 7))[:, None]).astype(np.uint8)
    wave = np.sin(_LEVELS * math.tau / 256)
    return across + down[:, None], wave * rng.uniform(0.5, 6) + rng.random()


def _clouds(rng: np.random.Generator) -> Pattern:
    """Add two stock noises, each shifted at random. That is as new, and far quicker to make."""
    stretch, roughness = (1, 8)[rng.integers(2)], int(rng.integers(len(_FALLOFFS)))
    first, second = (
        _noise(stretch, roughness, seed)[y : y + CANVAS_SIDE, x : x + CANVAS_SIDE]
        for seed, (y, x) in enumerate(rng.integers(CANVAS_SIDE, size=(2, 2)).tolist())
    )
    levels = first + second
    lowest, highest = int(levels.min()), int(levels.max())
    return levels, (_LEVELS - lowest) / (highest - lowest)


@cache
def _noise(stretch: int, roughness: int, seed: int) -> NDArray[np.uint8]:
    """Make two by two tiles of noise from 0 to 127. Stretched, it looks like the grain of wood."""
    across, down = np.fft.rfftfreq(CANVAS_SIDE) * stretch, np.fft.fftfreq(CANVAS_SIDE)[:, None]
    pitch = np.hypot(across, down) + 2 / CANVAS_SIDE
    phases = math.tau * np.random.default_rng([stretch, roughness, seed]).random(pitch.shape)
    noise = np.fft.irfft2(np.exp(1j * phases) * pitch ** -_FALLOFFS[roughness])
    return np.tile(((noise - noise.min()) / np.ptp(noise) * 127).astype(np.uint8), (2, 2))
