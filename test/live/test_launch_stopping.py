"""How a launch ends under either runner: failures, signals and the terminal."""

import os
import re
import signal
import subprocess
import sys

import pytest

from demoforge_ros.signals import TEARDOWN_SIGNAL
from launches import RUNNERS, bench_under


@pytest.fixture(params=RUNNERS)
def bench(request, tmp_path, monkeypatch):
    with bench_under(request.param, tmp_path, monkeypatch) as bench:
        yield bench


def test_a_failed_node_stops_the_others_and_fails_the_launch(bench):
    launched = bench.run(bench.node("first"), bench.node("second"))
    bench.end("first", 3)
    assert launched.wait() == 1
    assert re.search("first.*exit (status|code) 3", launched.output)
    assert "last words" in launched.output
    assert "second got SIGINT" in launched.output


def test_a_crash_shows_its_traceback_and_an_interrupted_import_does_not(bench):
    launched = bench.run(bench.node("first"), bench.node("importing"))
    bench.end("first", "crash")
    assert launched.wait() == 1
    assert "RuntimeError: a bug" in launched.output
    assert "KeyboardInterrupt" not in launched.output


def test_a_node_interrupted_while_it_loads_an_extension_module_has_not_failed(bench):
    launched = bench.run(bench.node("loading"))
    launched.popen.send_signal(signal.SIGINT)
    assert launched.wait() == 0
    assert not re.search(r"^\[loading", launched.output, re.MULTILINE)


def test_a_node_that_fails_while_stopping_fails_the_launch(bench):
    launched = bench.run(bench.node("stubborn"))
    launched.popen.send_signal(signal.SIGINT)
    bench.until(lambda: "stubborn got SIGINT" in launched.output)
    bench.end("stubborn", 1)
    assert launched.wait() == 1


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_to_the_launch_alone_stops_every_process(bench, name):
    launched = bench.run(bench.node("careless"))
    launched.popen.send_signal(signal.Signals[name])
    assert launched.wait() == 0
    assert "careless got SIGINT" in launched.output
    assert not bench.survivors()


def test_a_node_reads_the_terminal_and_ctrl_c_there_leaves_no_process(bench):
    keyboard, terminal = os.openpty()
    file = bench.write(bench.node("typist"), bench.node("careless"))
    # The first terminal that a new session opens becomes its own.
    launched = bench.start(file, preexec_fn=lambda: os.open(os.ttyname(terminal), os.O_RDWR))
    os.write(keyboard, b"e\n")
    assert bench.report("typist")["parameters"] == {"typed": "e\n"}
    bench.report("careless")
    os.write(keyboard, b"\x03")
    assert launched.wait() == 0
    assert not bench.survivors()
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize("bench", ["ros2"], indirect=True)
def test_one_ctrl_c_reaches_ros2_launch_once(bench):
    hung = bench.node("stubborn", sigterm_timeout=2.0, sigkill_timeout=0.1)
    launched = bench.run(hung)
    launched.stop()
    assert launched.output.count("user interrupted") == 1


def test_the_nodes_stop_even_if_the_launch_is_killed(bench):
    launched = bench.run(bench.node("first"))
    launched.popen.kill()
    assert launched.wait() == -signal.SIGKILL
    bench.until(lambda: not bench.survivors())


def test_each_node_gets_its_own_time_before_harder_signals(bench):
    hung = bench.node("stubborn_hung", sigterm_timeout=0.1, sigkill_timeout=0.1)
    launched = bench.run(hung, bench.node("stubborn_writer", sigterm_timeout=600.0))
    launched.popen.send_signal(signal.SIGINT)
    bench.until(lambda: re.search(r"stubborn_hung.*(\(Killed\)|exit code -9)", launched.output))
    assert launched.popen.poll() is None
    bench.end("stubborn_writer", 0)
    assert launched.wait() == 1
    assert re.search("stubborn_hung.*SIGTERM", launched.output)
    assert not re.search("stubborn_writer.*SIGTERM", launched.output)


HANGING_NODE = """
import ctypes
from demoforge_ros.node import spin
from demoforge_ros.node.base import Health, RigNode

class Node(RigNode):
    def health(self):
        return Health("done")

    def close(self, hurried):
        print("work saved", flush=True)

    def destroy_node(self):
        ctypes.PyDLL(None).pause()

def finished_node():
    node = Node("hanging")
    node.exit_status = 0
    return node

spin._TEARDOWN_S = 1
spin.run(finished_node, wait_for_guard=False)
"""


def test_a_node_whose_dds_hangs_at_shutdown_still_ends_with_its_work_done():
    ended = subprocess.run([sys.executable, "-c", HANGING_NODE], capture_output=True, timeout=120)
    assert (ended.returncode, ended.stdout) == (-TEARDOWN_SIGNAL, b"work saved\n"), ended.stderr
