"""The files that calibration writes, and which of them `--force` may replace."""

from dataclasses import dataclass
from pathlib import Path

from PIL.Image import Image
from PIL.PngImagePlugin import PngInfo

from demoforge_data.files.output import Output
from demoforge_data.files.output_kind import OutputKind
from demoforge_sim.calibration.report import HEADING, CalibratedCamera

BOARD_TITLE = "demoforge's ChArUco board"

_SEARCHED_BYTES = 1 << 20


@dataclass
class MarkedFileKind(OutputKind):
    """A file that is known as ours by some bytes that it holds."""

    noun: str
    mark: bytes
    is_file: bool = True

    def recognises(self, path: Path) -> bool:
        try:
            if path.is_symlink() or not path.is_file():
                return False
            with path.open("rb") as file:
                return self.mark in file.read(_SEARCHED_BYTES)
        except OSError:
            return False


BOARD = MarkedFileKind("a board of demoforge's", BOARD_TITLE.encode("utf-16-be"))
_CAMERA = MarkedFileKind("a camera that demoforge calibrated", HEADING.encode())
_PICTURE = MarkedFileKind("a picture of demoforge's", HEADING.encode())


def camera_outputs(folder: Path, name: str, force: bool) -> tuple[Output, Output]:
    """Settle where a camera's file and its picture go."""
    file = Output(folder / f"{name}.yaml", _CAMERA, force)
    return file, Output(folder / f"{name}.png", _PICTURE, force=True)


def write_camera(
    outputs: tuple[Output, Output], name: str, camera: CalibratedCamera, picture: Image
) -> None:
    with outputs[0].writing() as path:
        path.write_text(camera.file_text(name), encoding="utf-8")
    mark = PngInfo()
    mark.add_text("Comment", HEADING)
    with outputs[1].writing() as path:
        picture.save(path, "PNG", pnginfo=mark, compress_level=3)
