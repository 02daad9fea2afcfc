"""Runs one node as a process, until a signal or the node itself ends it."""

import gc
import signal
import sys
import time
from collections.abc import Callable
from typing import NoReturn

import rclpy
from rclpy.signals import SignalHandlerOptions

from demoforge_core.errors import DemoforgeError
from demoforge_ros.claims import is_admitted
from demoforge_ros.node.base import RigNode
from demoforge_ros.node.parameters import refuse_undeclared
from demoforge_ros.rclpy_internals import make_executor
from demoforge_ros.signals import TEARDOWN_SIGNAL, stop_signals

# One Ctrl-C reaches a node twice: from the terminal, and from whatever launched it.
_ECHO_S = 1.0
_ADMISSION_POLL_S = 0.05
# Less than a launch waits before it kills a node.
_TEARDOWN_S = 8


class _Signals:
    def __init__(self) -> None:
        self._times: list[float] = []
        for number in stop_signals():
            signal.signal(number, lambda *_: self._times.append(time.monotonic()))

    def received(self) -> bool:
        return bool(self._times)

    def repeated(self) -> bool:
        return self.received() and self._times[-1] - self._times[0] > _ECHO_S


def run(make_node: Callable[[], RigNode], wait_for_guard: bool = True) -> NoReturn:
    """Make a node and spin it. In a launch, that waits until `rig_guard` has admitted the rig."""
    signals, status = _Signals(), 0
    while wait_for_guard and not (is_admitted() or signals.received()):
        time.sleep(_ADMISSION_POLL_S)
    try:
        if not signals.received():
            _start_ros()
            status = _spin(make_node(), signals)
    except DemoforgeError as error:
        print(f"Error: {error}", file=sys.stderr)
        status = 1
    finally:
        rclpy.try_shutdown()
        signal.alarm(0)
    # Python restores the default handlers while it exits, and an echo would then kill it.
    for number in stop_signals():
        signal.signal(number, signal.SIG_IGN)
    sys.exit(status)


def _start_ros() -> None:
    try:
        # rclpy's own handlers would shut ROS down before a node could finish its work.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        # What follows the reason is a place in rcl's source.
        reason = str(error).partition(", at /")[0]
        raise DemoforgeError(f"ROS refused its arguments or environment: {reason}.") from None


def _spin(node: RigNode, signals: _Signals) -> int:
    executor = make_executor()
    try:
        refuse_undeclared(node)
        executor.add_node(node)
        # A full collection of everything that start-up made would cost several control ticks.
        gc.freeze()
        while node.exit_status is None and not signals.received():
            # Not spin(): the events executor's burns a core while idle.
            executor.spin_once(timeout_sec=0.1)
    finally:
        node.close(signals.repeated)
        # DDS can hang here for good on a busy machine, where no handler of Python's would run.
        signal.signal(TEARDOWN_SIGNAL, signal.SIG_DFL)
        signal.alarm(_TEARDOWN_S)
        executor.shutdown()
        node.destroy_node()
    return node.exit_status or 0
