"""The process's controlling terminal. Under a launch file, stdin and stdout are not that."""

import os
import signal
import termios
import tty
from contextlib import suppress
from typing import Any

_DISABLED = b"\0"


class Terminal:
    """Reads keys as they are pressed, without echo. Ctrl-C still interrupts.

    Only `read` changes the terminal's mode, and `close` puts it back.
    """

    def __init__(self) -> None:
        self._descriptor: int | None = None
        self._found_mode: list[Any] = []
        self._our_mode: list[Any] = []
        with suppress(OSError):
            self._descriptor = os.open("/dev/tty", os.O_RDWR | os.O_NONBLOCK)

    @property
    def obstacle(self) -> str:
        """Why no keys can be read now, or nothing."""
        if self._descriptor is not None:
            with suppress(OSError):
                ours = os.tcgetpgrp(self._descriptor) == os.getpgrp()
                return "" if ours else "running in the background"
        return "no terminal"

    @property
    def columns(self) -> int:
        if self._descriptor is not None:
            with suppress(OSError):
                return os.get_terminal_size(self._descriptor).columns or 80
        return 80

    def read(self) -> bytes:
        """Read whatever has been typed, without waiting."""
        if self._descriptor is not None and not self.obstacle:
            with suppress(OSError, termios.error):
                # After Ctrl-Z and fg, the shell has put its own mode back.
                if termios.tcgetattr(self._descriptor) != self._our_mode:
                    self._take_over(self._descriptor)
                return os.read(self._descriptor, 4096)
        return b""

    def write(self, text: str) -> None:
        """Show text. A terminal that is paused or gone loses it, and so holds up no key."""
        if self._descriptor is not None and not self.obstacle:
            with suppress(OSError):
                os.write(self._descriptor, text.encode(errors="replace"))

    def close(self) -> None:
        if self._descriptor is None:
            return
        # If the launcher died first we are in the background, where this signal would stop us.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTOU})
        with suppress(termios.error):
            if termios.tcgetattr(self._descriptor) == self._our_mode:
                termios.tcsetattr(self._descriptor, termios.TCSANOW, self._found_mode)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        os.close(self._descriptor)
        self._descriptor = None

    def _take_over(self, descriptor: int) -> None:
        mode = termios.tcgetattr(descriptor)
        self._found_mode = self._found_mode or termios.tcgetattr(descriptor)
        mode[tty.LFLAG] &= ~(termios.ICANON | termios.ECHO)
        mode[tty.CC][termios.VMIN], mode[tty.CC][termios.VTIME] = 1, 0
        # Ctrl-\ would kill the process with the terminal still in this mode.
        mode[tty.CC][termios.VQUIT] = _DISABLED
        termios.tcsetattr(descriptor, termios.TCSANOW, mode)
        # What was typed before now was not meant as keys.
        termios.tcflush(descriptor, termios.TCIFLUSH)
        self._our_mode = termios.tcgetattr(descriptor)
