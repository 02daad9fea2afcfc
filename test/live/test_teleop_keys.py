"""teleop_keys on a real pseudo-terminal, with the real controller and recorder."""

import os
import shlex
import signal
import termios
import time
import tty
from contextlib import suppress

import numpy as np
import pytest
import yaml
from std_srvs.srv import Trigger

from demoforge_core.streams.documents import TakeCheck, TakeEvent
from demoforge_core.streams.samples import JointSample
from demoforge_core.task import load_task
from demoforge_leader.arms.dialects import load_calibration
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_leader.keyboard.keymap import ACTIONS, load_keymap
from demoforge_record.recorder.stop_reply import MIN_TAKE_S
from demoforge_ros import topics
from demoforge_ros.messages import encode
from graph import find_executable

ARM = load_task("carrot_in_pot").robot.arms["arm"]


class Screen:
    """A terminal that controls a process, but is neither its stdin nor its stdout."""

    def __init__(self, graph):
        self._graph = graph
        self.keyboard, self.device = os.openpty()
        os.set_blocking(self.keyboard, False)
        self.shown = self._unread = b""

    def run(self, *command):
        name = os.ttyname(self.device)
        # The first terminal that a new session opens becomes its controlling one.
        return self._graph.run(*command, preexec_fn=lambda: os.open(name, os.O_RDWR))

    def node(self, keymap):
        remap = f"__ns:={self._graph.namespace}"
        return [
            find_executable("teleop_keys"),
            "--ros-args",
            "-r",
            remap,
            "-p",
            f"keymap:={keymap}",
        ]

    @property
    def mode(self):
        return termios.tcgetattr(self.device)

    @property
    def reads_single_keys(self):
        return not self.mode[tty.LFLAG] & termios.ICANON

    def press(self, keys, expected):
        """Type, wait for `expected` to be shown, and return the rest of its line."""
        os.write(self.keyboard, keys.encode())

        def shown():
            with suppress(BlockingIOError):
                text = os.read(self.keyboard, 4096)
                self.shown += text
                self._unread += text
            return b"\n" in self._unread.partition(expected.encode())[2]

        self._graph.until(shown, f"the terminal to show {expected!r}")
        line, _, self._unread = self._unread.partition(expected.encode())[2].partition(b"\n")
        return line.decode().strip()


@pytest.fixture
def screen(graph):
    opened = Screen(graph)
    yield opened
    for process in graph.processes:
        process.stop()
    os.close(opened.keyboard)
    os.close(opened.device)


def wait_for(graph, node, health):
    graph.until(lambda: health in graph.health(node), f"{node} to say {health}")


def hold_arm_at_home(graph):
    """The follower, and the one service of the simulator's that a key calls."""
    publisher = graph.publisher(topics.JOINT_STATES.of("arm"))

    def publish():
        sample = JointSample(graph.probe.get_clock().now().nanoseconds, np.array(ARM.home), 0.0)
        publisher.publish(encode.joints(sample, ARM.joints, "arm/base"))

    def reset(_, reply):
        reply.success, reply.message = True, "layout 2"
        return reply

    graph.probe.create_timer(0.02, publish)
    graph.probe.create_service(Trigger, topics.RESET, reset)


def let_a_take_last(graph):
    """A shorter one is discarded as a slip of the finger."""
    due_s = time.monotonic() + 2 * MIN_TAKE_S
    graph.until(lambda: time.monotonic() > due_s)


def test_a_whole_session_runs_from_the_keyboard(graph, screen, tmp_path):
    keymap = tmp_path / "unguarded.yaml"
    keymap.write_text(yaml.safe_dump({"keys": load_keymap("keyboard").keys, "repeat_guard_s": 0}))
    found_mode = screen.mode
    process = screen.run(*screen.node(keymap))
    screen.press("", "show these keys")
    assert "recorder is not running" in screen.press("s", "start failed:")
    assert "the controller is not running" in screen.press(" ", "engage arm failed:")

    graph.start("recorder", out=tmp_path / "dataset")
    graph.start("eef_delta_controller")
    events = graph.listen(topics.TAKE_EVENTS)
    hold_arm_at_home(graph)
    wait_for(graph, "teleop_keys", "reading keys")
    assert screen.press(" ", "engage arm refused:").startswith("leader_stale:")
    assert screen.press("r", "reset:") == "layout 2"

    with EmulatedGello(load_calibration("gello_ur"), ARM.home) as gello:
        graph.start("gello_leader", port=gello.port)
        wait_for(graph, "eef_delta_controller", "holding")
        graph.until(lambda: screen.press(" ", "engage arm") == ": engaged", "the gates to open")
        assert screen.press("l", "reclutch arm:") == "anchored again"

        wait_for(graph, "recorder", "ready")
        assert screen.press(" ", "disengage arm:") == "disengaged"
        assert screen.press("o007\r", "operator:") == 'set to "007"'
        screen.press("n당근: nox\x7f\r", "notes:")
        assert screen.press("idrop it\x1b", "instruction:") == "unchanged"
        graph.until(lambda: screen.press("e", "engage arm") == ": engaged", "the gates to open")
        first = screen.press("\r", "start:")
        let_a_take_last(graph)
        ended = screen.press("\r", "take:")
        assert screen.press("p", "reject_previous:") == f"rejected {first}"
        assert screen.press("k", "keep refused:") == "not_recording: no take is being recorded."
        second = screen.press("s", "start:")
        assert screen.press("d", "discard:") == f"discarded {second}"
        assert screen.press("u", "undo_discard:") == f"restored {second}"
        third = screen.press("s", "start:")
        let_a_take_last(graph)
        assert screen.press("x", "reject:") == f"rejected {third}"

    def milestones():
        parsed = (TakeEvent.from_json(event.data, "an event") for event in events)
        return [event for event in parsed if event.event != "problem"]

    graph.until(lambda: len(milestones()) == 8, "every take event")
    start, stop, *_ = milestones()
    # A busy machine may stall the take.
    assert ended.startswith(f"{'damaged' if stop.damaged else 'kept'} {first}")
    assert (start.operator, start.notes) == ("007", "당근: no")
    os.write(screen.keyboard, b"\x03")
    assert process.wait() == 0
    assert screen.mode == found_mode


def test_the_toggle_pressed_twice_a_second_stops_an_arm_whose_controller_never_replies(
    graph, screen
):
    requests = []

    def note(name):
        service = graph.probe.create_service(
            Trigger, f"arm/{name}", lambda _, reply: requests.append(name) or reply
        )
        service.send_response = lambda *_: None

    for name in ("engage", "disengage", "reclutch", "home", "run_policy"):
        note(name)
    screen.run(*screen.node("keyboard"))
    screen.press("", "show these keys")
    wait_for(graph, "teleop_keys", "waiting for sim_bridge")
    for _ in range(4):
        os.write(screen.keyboard, b" ")
        time.sleep(0.5)
    graph.until(lambda: "disengage" in requests, "a stop")
    assert requests.count("engage") == 1


def test_a_takes_troubles_ring_the_bell_and_earlier_takes_are_not_told(graph, screen):
    events, checks = map(graph.publisher, (topics.TAKE_EVENTS, topics.TAKE_CHECKS))

    def tell(take):
        problem = TakeEvent(event="problem", take=take, stamp_ns=1, problems=["a stall"])
        events.publish(encode.document(problem))
        checks.publish(encode.document(TakeCheck(take=take, stamp_ns=2, issues=["a gap"])))

    tell("old")
    screen.run(*screen.node("keyboard"))
    wait_for(graph, "teleop_keys", "waiting for")
    graph.probe.create_timer(0.1, lambda: tell("new"))
    screen.press("", "\aPROBLEM in new: a stall")
    screen.press("", "\anew FAILED its check: a gap")
    assert b"old FAILED" not in screen.shown
    assert b"in old" not in screen.shown


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_held_pedal_acts_once_and_a_signal_restores_the_terminal(screen, number):
    found_mode = screen.mode
    process = screen.run(*screen.node("pedal"))
    screen.press("", "show these keys")
    assert screen.reads_single_keys
    screen.press("b" * 30 + "c", "start failed:")
    assert "reset failed: sim_bridge is not running" in screen.press("", "\r")
    assert process.stop(number) == 0
    assert screen.mode == found_mode


def test_in_the_background_it_leaves_the_terminal_alone_until_fg(graph, screen):
    node = shlex.join(map(str, screen.node("keyboard")))
    shell = screen.run("bash", "-c", f"exec <>/dev/tty 2>&0; set -m; {node} & read; fg")
    try:
        wait_for(graph, "teleop_keys", "running in the background")
        assert not screen.reads_single_keys
    finally:
        screen.press("\n", "show these keys")
        os.write(screen.keyboard, b"\x03")
    assert shell.wait() == 0


def test_without_a_terminal_it_says_so_and_stays_up(graph):
    process = graph.start("teleop_keys")
    wait_for(graph, "teleop_keys", "no terminal, so no keys are read")
    assert process.stop() == 0
    assert "no terminal" in process.output


def test_the_keyboard_has_a_key_for_every_action():
    assert set(load_keymap("keyboard").keys.values()) == set(ACTIONS)
