"""From a terminal's bytes to service calls."""

import pytest

from demoforge_core.documents import StatusDocument
from demoforge_core.errors import ConfigError
from demoforge_core.samples import Mode
from demoforge_leader.keys.actions import Actions, Call, Reply, service_peers
from demoforge_leader.keys.console import Console
from demoforge_leader.keys.decoder import KeyDecoder
from demoforge_leader.keys.keymap import ACTIONS, Keymap, load_keymap
from demoforge_leader.virtual_hands import HAND_ACTIONS

ARMS = ("left", "right")
KEYS = {
    "space": "toggle_engage",
    "escape": "disengage",
    "enter": "toggle_take",
    "d": "discard",
    "n": "notes",
}


class Desk:
    """A console whose calls are noted, and succeed unless `replies` says otherwise."""

    def __init__(self, keys=KEYS, replies=None):
        self.calls, self.screen = [], []
        self.replies = replies or {}
        console = Console(Keymap(keys=keys), ARMS, self._send, self.screen.append, lambda: 20)
        self.press, self.hear = console.press, console.hear

    def _send(self, call, on_reply):
        self.calls.append(call)
        if reply := self.replies.get(call.service, Reply(True, "fine")):
            on_reply(reply)

    @property
    def services(self):
        return [call.service for call in self.calls]


def decode(*chunks):
    decoder = KeyDecoder()
    return [key for chunk in chunks for key in decoder.feed(chunk)]


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        (b"aZ \r\n\t\x7f", ["a", "Z", "space", "enter", "enter", "tab", "backspace"]),
        (b"\x1b[A\x1bOD\x1b[6~", ["up", "left", "page_down"]),
        (b"\x1bOP\x1b[[A\x1b[24~", ["f1", "f1", "f12"]),
        (b"\x1b\x1b[B\x1b", ["escape", "down", "escape"]),
        ("é胡".encode(), ["é", "胡"]),
        (b"\x1b[1;5D\x1bd\x01k", ["k"]),
    ],
)
def test_keys_decode_alike_however_the_bytes_are_split(typed, keys):
    assert decode(typed, b"") == keys
    assert decode(*(bytes([byte]) for byte in typed), b"") == keys


def test_a_pause_ends_an_escape_but_not_a_sequence():
    assert decode(b"\x1b", b"", b"d") == ["escape", "d"]
    assert decode(b"\x1b[", b"", b"D") == ["left"]


def test_a_keymap_takes_digits_punctuation_and_any_case(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text('keys: {1: start, F5: keep, "#": reset, " ": engage, N: notes, y: help}')
    assert list(load_keymap(file).keys) == ["1", "f5", "#", "space", "n", "y"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("keys: {a: stop}", "keys.a: no action 'stop'. Actions: toggle_engage"),
        ("keys: {pgup: keep}", "no key 'pgup'.*page_up"),
        ("keys: {~: keep}", "in quotes if it is punctuation"),
        ("keys: {a: keep, A: start}", "'a' is there twice"),
        ("keys: {a: keep, a: start}", "duplicate key 'a'"),
        ("keys: {}", "at least 1"),
    ],
)
def test_a_mistake_in_a_keymap_is_named(tmp_path, text, message):
    file = tmp_path / "mine.yaml"
    file.write_text(text)
    with pytest.raises(ConfigError, match=f"mine.yaml.*{message}"):
        load_keymap(file)


def test_every_action_answers_and_calls_only_known_services():
    called = set()
    for action in ACTIONS.keys() - HAND_ACTIONS:
        desk = Desk({"a": action})
        desk.press(["A"], 0)
        assert desk.screen
        desk.press(["enter"], 1)
        called |= set(desk.services)
    assert called == set(service_peers(ARMS))


def test_a_held_arrow_moves_a_hand_again_and_again_but_a_held_grip_acts_once():
    moves = []
    console = Console(load_keymap("keyboard"), ARMS, print, print, lambda: 80, moves.append)
    for repeat in range(3):
        console.press(["up", "c"], repeat / 25)
    assert moves == ["forward", "grip", "forward", "forward"]


def test_no_prompt_swallows_the_stop_key_while_a_policy_drives():
    calls = []
    console = Console(
        load_keymap("keyboard"), ["arm"], lambda c, _: calls.append(c), len, lambda: 80
    )
    console.press(["n"], 0)
    console.hear("arm", StatusDocument(mode=Mode.POLICY))
    console.press(["o", "escape"], 1)
    assert [call.service for call in calls] == ["arm/disengage"]


def test_a_held_key_acts_once_until_it_is_released():
    desk = Desk()
    for now_s in (0, *(0.66 + repeat / 25 for repeat in range(100))):
        desk.press(["d"], now_s)
    assert len(desk.calls) == 1
    desk.press(["d"], 6)
    assert len(desk.calls) == 2


def test_disengage_is_never_taken_for_a_repeat():
    desk = Desk()
    desk.press(["n", "escape"], 0)
    desk.press(["escape"], 0.1)
    assert desk.services == ["left/disengage", "right/disengage"]


def test_disengage_does_not_wait_for_a_stuck_peer():
    desk = Desk(replies={"recorder/discard": None, "left/disengage": None})
    desk.press(["d", "escape"], 0)
    assert desk.services[-1] == "right/disengage"


def test_any_key_stops_going_home_and_does_nothing_else_but_the_held_key_does_not():
    desk = Desk(KEYS | {"g": "home"})
    desk.press(["g"], 0)
    for arm in ARMS:
        desk.hear(arm, StatusDocument(mode=Mode.HOMING))
    desk.press(["g"], 0.66)
    desk.press(["d"], 3)
    assert desk.services == ["left/home", "right/home", "left/disengage", "right/disengage"]
    for arm in ARMS:
        desk.hear(arm, StatusDocument(mode=Mode.HOLD, note="keepout: too low"))
    desk.press(["d"], 5)
    assert desk.services[-1] == "recorder/discard"
    assert any("left is holding: keepout: too low" in line for line in desk.screen)


def test_the_toggle_engages_every_arm_and_shows_each_refusal():
    desk = Desk(replies={"left/engage": Reply(False, "leader_moving: hold it still")})
    desk.press(["space"], 0)
    assert desk.services == ["left/engage", "right/engage"]
    assert "engage left refused: leader_moving: hold it still" in desk.screen[0]


@pytest.mark.parametrize("engaged", ARMS)
def test_the_toggle_disengages_every_arm_if_one_is_engaged(engaged):
    desk = Desk(replies={f"{engaged}/engage": Reply(False, "already_engaged: reclutch")})
    desk.press(["space"], 0)
    assert desk.services[-2:] == ["left/disengage", "right/disengage"]


def test_a_disengage_ends_a_toggle_that_is_still_engaging():
    calls = []
    actions = Actions(ARMS, lambda call, then: calls.append((call.service, then)), lambda _: None)
    actions.run("toggle_engage")
    actions.run("disengage")
    calls[0][1](Reply(True, "engaged"))
    assert [service for service, _ in calls] == ["left/engage", "left/disengage", "right/disengage"]


def test_a_start_that_goes_unanswered_is_not_followed_by_a_stop():
    desk = Desk(replies={"recorder/start": Reply(False, "no answer", answered=False)})
    desk.press(["enter"], 0)
    assert desk.services == ["recorder/start"]


def test_a_prompt_takes_keys_as_text_and_its_held_enter_starts_no_take():
    desk = Desk()
    desk.press(["n"], 0)
    desk.press(["d", "d", "space", "up", "É", "x", "backspace", "enter"], 1)
    desk.press(["enter"], 1.5)
    assert desk.calls == [Call("recorder/set_parameters_atomically", {"notes": "dd É"})]


def test_the_second_line_of_a_paste_runs_no_actions():
    desk = Desk()
    desk.press(["n", "a", "enter", "d", "space"], 0)
    assert desk.services == ["recorder/set_parameters_atomically"]
    assert "ignored" in desk.screen[-1]


def test_a_long_text_shows_its_end_on_one_line():
    desk = Desk()
    desk.press(["n", *"abcdefghijklmnopqrstuvwxyz"], 0)
    assert desk.screen[-1].endswith("notes> opqrstuvwxyz")
