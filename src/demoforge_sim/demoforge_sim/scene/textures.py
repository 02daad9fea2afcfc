"""Turns images into the PNG files that MuJoCo reads."""

from io import BytesIO
from pathlib import Path

from PIL import Image

from demoforge_core.errors import ConfigError
from demoforge_sim.scene.cache import cached_file

_MAX_SIDE = 2048


def as_png(path: Path) -> Path:
    """Give an image's file if it is a PNG, or else a converted copy."""
    try:
        with Image.open(path) as image:
            if image.format == "PNG" and path.suffix == ".png":
                image.verify()
                return path
            return png_file(image)
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such texture file.") from None
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise ConfigError(f"{path}: it cannot be read as an image. Save it as a PNG.") from None


def png_file(image: Image.Image) -> Path:
    image, content = image.convert("RGB"), BytesIO()
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    image.save(content, "PNG", compress_level=3)
    return cached_file(content.getvalue(), ".png")
