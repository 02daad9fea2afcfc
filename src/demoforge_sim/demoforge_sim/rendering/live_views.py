"""Live images of the simulation, each drawn on its own thread so that physics never waits."""

import io
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from PIL import Image

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.samples import SimState
from demoforge_data.video.h264 import Size
from demoforge_sim.rendering.renderer import Renderer
from demoforge_sim.rendering.window import open_window

Draw = Callable[[SimState], bool]
"""Returns false once no one can look any more."""

_PREVIEW_SIZE = Size(640, 360)
_JPEG_QUALITY = 80
_NICENESS = 10


class LiveView:
    """Draws the newest state at up to `rate_hz`. It skips whatever it has no time for.

    Making one waits until its canvas is open. Loading a renderer, or compiling it, holds Python's
    lock for so long that a controller would take a running simulation for dead.
    """

    def __init__(self, canvas: AbstractContextManager[Draw], rate_hz: float) -> None:
        self.state: SimState | None = None
        self.failure = ""
        self.is_closed_by_user = False
        self._opened, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=(canvas, 1 / rate_hz), daemon=True)
        self._thread.start()
        self._opened.wait()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self, canvas: AbstractContextManager[Draw], period_s: float) -> None:
        try:
            with canvas as draw:
                self._opened.set()
                while not self._closing.wait(period_s - time.monotonic() % period_s):
                    if self.state and not draw(self.state):
                        self.is_closed_by_user = True
                        return
        except DemoforgeError as error:
            self.failure = str(error)
        finally:
            self._opened.set()


@contextmanager
def window(model: Any) -> Iterator[Draw]:
    with open_window(model) as show:
        yield lambda state: show(state.qpos)


@contextmanager
def previews(
    model: Any,
    cameras: Iterable[str],
    wanted: Callable[[], list[str]],
    send: Callable[[str, int, bytes], None],
) -> Iterator[Draw]:
    """Give a canvas that sends the name, stamp and JPEG of each wanted camera, at low priority."""
    thread = threading.get_native_id()
    os.setpriority(os.PRIO_PROCESS, thread, max(_NICENESS, os.getpriority(os.PRIO_PROCESS, 0)))

    def draw(state: SimState) -> bool:
        for camera in wanted():
            renderer.pose(state.qpos)
            jpeg = io.BytesIO()
            Image.fromarray(renderer.render(camera)).save(jpeg, "JPEG", quality=_JPEG_QUALITY)
            send(camera, state.stamp_ns, jpeg.getvalue())
        return True

    with Renderer(model, _PREVIEW_SIZE) as renderer:
        # Whatever a first image loads or compiles, it does so before the simulation runs.
        renderer.pose(model.qpos0)
        for camera in cameras:
            renderer.render(camera)
        yield draw
