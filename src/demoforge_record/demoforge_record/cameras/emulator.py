"""A USB camera without the hardware: a FIFO that gives stamped JPEGs to the same reader."""

import io
import os
import threading
import time
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Self

import av

from demoforge_data.video.h264 import Image
from demoforge_record.cameras.frames import to_jpeg
from demoforge_record.cameras.video_device import EMULATED_FORMAT

_MICROSECOND = Fraction(1, 1_000_000)
_FILE_MARK = b"nut/multimedia container\0"


class CameraEmulator:
    """Stands at `path`, which a cameras file names as its device. Use it as a context manager.

    It has one size and one rate. As with a real camera, frames that nobody reads are lost.
    """

    def __init__(self, path: Path, size: tuple[int, int] = (640, 480), fps: float = 30) -> None:
        self.path, self.size, self.fps = path, size, fps
        self._pipe: io.BufferedWriter | None = None
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._player: threading.Thread | None = None

    def __enter__(self) -> Self:
        self.plug_in()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._player:
            self._player.join()
        self.unplug()

    def plug_in(self) -> None:
        os.mkfifo(self.path)

    def unplug(self) -> None:
        with self._lock:
            self.path.unlink(missing_ok=True)
            self._disconnect()

    def show(self, rgb: Image, captured_ns: int | None = None) -> None:
        """Deliver one frame, captured now or at `captured_ns` of `time.monotonic_ns`."""
        captured_ns = captured_ns or time.monotonic_ns()
        if rgb.shape[1::-1] != tuple(self.size):
            raise ValueError(f"an image of shape {rgb.shape} is not {self.size[0]}x{self.size[1]}.")
        with self._lock:
            try:
                self._pipe = self._pipe or self._connect()
                self._pipe.write(self._packed(to_jpeg(rgb), captured_ns))
                self._pipe.flush()
            except OSError:
                self._disconnect()

    def play(self, draw: Callable[[], Image], delay_s: float = 0.0) -> None:
        """Show what `draw` gives at the camera's rate, each `delay_s` after its stamp."""

        def run() -> None:
            captured_s = time.monotonic()
            while not self._ended.wait(captured_s + delay_s - time.monotonic()):
                self.show(draw(), round(captured_s * 1e9))
                captured_s += 1 / self.fps

        self._player = threading.Thread(target=run, daemon=True)
        self._player.start()

    def _connect(self) -> io.BufferedWriter:
        """Open the FIFO, which fails unless something is reading it."""
        descriptor = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
        os.set_blocking(descriptor, True)
        return io.BufferedWriter(io.FileIO(descriptor, "w"))

    def _disconnect(self) -> None:
        if self._pipe:
            # Not the buffer's own close, which would try again to write what is left.
            self._pipe.raw.close()
        self._pipe = None

    def _packed(self, jpeg: bytes, captured_ns: int) -> bytes:
        """Wrap a frame with headers of its own, so that a reader may begin at any frame."""
        file = io.BytesIO()
        with av.open(file, "w", EMULATED_FORMAT, options={"write_index": "0"}) as container:
            stream = container.add_stream("mjpeg", Fraction(self.fps).limit_denominator(1001))
            stream.width, stream.height = self.size
            stream.pix_fmt, stream.time_base = "yuvj420p", _MICROSECOND
            packet = av.Packet(jpeg)
            packet.stream, packet.time_base, packet.is_keyframe = stream, _MICROSECOND, True
            packet.pts = packet.dts = captured_ns // 1000
            container.mux(packet)
        return file.getvalue().removeprefix(_FILE_MARK)
