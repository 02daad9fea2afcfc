from io import BytesIO

import av
import numpy as np
import PIL.Image
import pytest

from demoforge_data.video.png import to_png


def noise(shape, dtype):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((1, 1), "u1"), ((5, 7), "u1"), ((5, 7), "u2"), ((5, 7, 3), "u1"), ((5, 7, 4), "u1")],
)
def test_pillow_reads_back_every_pixel(shape, dtype):
    flipped = noise(shape, dtype)[::-1]
    assert np.array_equal(PIL.Image.open(BytesIO(to_png(flipped))), flipped)


@pytest.mark.parametrize(("channels", "name"), [(3, "rgb48le"), (4, "rgba64le")])
def test_colour_keeps_all_16_bits(channels, name):
    pixels = noise((5, 7, channels), "u2")
    with av.open(BytesIO(to_png(pixels))) as file:
        assert np.array_equal(next(file.decode()).to_ndarray(format=name), pixels)
