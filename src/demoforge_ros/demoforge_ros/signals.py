"""The signals that ask a node or a launch to stop."""

import signal

TEARDOWN_SIGNAL = signal.SIGALRM
"""Ends a node whose work is done, if DDS then hangs while it shuts down."""


def stop_signals() -> list[signal.Signals]:
    """List the signals to stop on. A hang-up is one unless it is ignored, as under nohup."""
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hang_up]
