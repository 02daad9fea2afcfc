"""From a terminal's bytes to service calls."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demoforge_core.errors import ConfigError
from demoforge_core.streams.documents import StatusDocument, TakeCheck, TakeEvent
from demoforge_core.streams.samples import Mode
from demoforge_leader.keyboard.actions import Actions, Reply, ServiceCall, service_peers
from demoforge_leader.keyboard.console import KeyConsole
from demoforge_leader.keyboard.decoder import KeyDecoder
from demoforge_leader.keyboard.keymap import ACTIONS, Keymap, load_keymap
from demoforge_leader.virtual_hands import HAND_ACTIONS

ARMS = ("left", "right")
KEYS = {
    "space": "toggle_engage",
    "escape": "disengage",
    "enter": "toggle_take",
    "d": "discard",
    "n": "notes",
}
ENGAGE, DISENGAGE, HOME = ([f"{arm}/{s}" for arm in ARMS] for s in ("engage", "disengage", "home"))
FAR = dict.fromkeys(HOME, Reply(False, "confirm_home: 189 degrees; ask again within 5 s"))


class Bench:
    """A console whose calls are noted, and succeed unless `replies` says otherwise."""

    def __init__(self, keys=KEYS, replies=None):
        self.calls, self.screen = [], []
        self.replies = replies or {}
        console = KeyConsole(Keymap(keys=keys), ARMS, self._send, self.screen.append, lambda: 20)
        self.console, self.press, self.on_status = console, console.press, console.on_status

    def type(self, strokes):
        """Poll 50 times a second until a second after the last of `strokes`, by their times."""
        waiting = sorted(strokes)
        for poll in range(round(waiting[0][0] * 50), round(waiting[-1][0] * 50) + 50):
            due = [stroke for stroke in waiting if stroke[0] <= poll / 50]
            del waiting[: len(due)]
            self.press([key for _, key in due], poll / 50)

    def report(self, mode):
        for arm in ARMS:
            self.on_status(arm, StatusDocument(mode=mode))

    def _send(self, call, on_reply):
        self.calls.append(call)
        if reply := self.replies.get(call.service, Reply(True, "fine")):
            on_reply(reply)

    @property
    def services(self):
        return [call.service for call in self.calls]


def held(key, start_s=0.0, delay_s=0.66, rate_hz=25, repeats=60):
    return [(start_s, key), *((start_s + delay_s + n / rate_hz, key) for n in range(repeats))]


def tapped(key, period_s, times, start_s=0.0):
    return [(start_s + n * period_s, key) for n in range(times)]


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
        (b"\x1b[1;5D\x01k", ["k"]),
        (b"\x1b \x1bdk", ["escape", "escape", "k"]),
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
        bench = Bench({"a": action})
        bench.press(["A"], 0)
        assert bench.screen
        bench.press(["enter"], 1)
        called |= set(bench.services)
    assert called == set(service_peers(ARMS))


def test_a_held_arrow_moves_a_hand_again_and_again_but_a_held_grip_acts_once():
    moves = []
    console = KeyConsole(load_keymap("keyboard"), ARMS, print, print, lambda: 80, moves.append)
    for repeat in range(3):
        console.press(["up", "c"], repeat / 25)
    assert moves == ["forward", "grip", "forward", "forward"]


def test_no_prompt_swallows_the_stop_key_while_a_policy_drives():
    calls = []
    console = KeyConsole(
        load_keymap("keyboard"), ["arm"], lambda c, _: calls.append(c), len, lambda: 80
    )
    console.press(["n"], 0)
    console.on_status("arm", StatusDocument(mode=Mode.POLICY))
    console.press(["o", "escape"], 1)
    assert [call.service for call in calls] == ["arm/disengage"]


def test_a_held_key_acts_once_until_it_is_released():
    bench = Bench()
    for now_s in (0, *(0.66 + repeat / 25 for repeat in range(100))):
        bench.press(["d"], now_s)
    assert len(bench.calls) == 1
    bench.press(["d"], 6)
    assert len(bench.calls) == 2


def test_disengage_is_never_taken_for_a_repeat():
    bench = Bench()
    bench.press(["n", "escape"], 0)
    bench.press(["escape"], 0.1)
    assert bench.services == ["left/disengage", "right/disengage"]


def test_escape_stops_the_robot_though_the_keymap_leaves_it_out():
    bench = Bench({"e": "engage"})
    bench.press(["e", "escape"], 0)
    assert bench.services == ENGAGE + DISENGAGE


def test_disengage_does_not_wait_for_a_stuck_peer():
    bench = Bench(replies={"recorder/discard": None, "left/disengage": None})
    bench.press(["d", "escape"], 0)
    assert bench.services[-1] == "right/disengage"


def test_any_key_stops_going_home_and_does_nothing_else_but_the_held_key_does_not():
    bench = Bench(KEYS | {"g": "home"})
    bench.press(["g"], 0)
    for arm in ARMS:
        bench.on_status(arm, StatusDocument(mode=Mode.HOMING))
    bench.type(held("g", repeats=20)[1:])
    bench.press(["d"], 3)
    assert bench.services == ["left/home", "right/home", "left/disengage", "right/disengage"]
    for arm in ARMS:
        bench.on_status(arm, StatusDocument(mode=Mode.HOLD, note="keepout: too low"))
    bench.press(["d"], 5)
    assert bench.services[-1] == "recorder/discard"
    assert any("left is holding: keepout: too low" in line for line in bench.screen)


def test_the_toggle_engages_every_arm_and_shows_each_refusal():
    bench = Bench(replies={"left/engage": Reply(False, "leader_moving: hold it still")})
    bench.press(["space"], 0)
    assert bench.services == ["left/engage", "right/engage"]
    assert "engage left refused: leader_moving: hold it still" in bench.screen[0]


@pytest.mark.parametrize("engaged", ARMS)
def test_the_toggle_disengages_every_arm_if_one_is_engaged(engaged):
    bench = Bench(replies={f"{engaged}/engage": Reply(False, "already_engaged: reclutch")})
    bench.press(["space"], 0)
    assert bench.services[-2:] == ["left/disengage", "right/disengage"]


def test_an_engage_that_is_accepted_after_a_disengage_is_undone():
    calls = []
    actions = Actions(ARMS, lambda call, then: calls.append((call.service, then)), lambda _: None)
    actions.run("toggle_engage")
    actions.run("disengage")
    calls[0][1](Reply(True, "engaged"))
    assert [service for service, _ in calls] == ENGAGE + DISENGAGE + DISENGAGE


def test_a_start_that_goes_unanswered_is_not_followed_by_a_stop():
    bench = Bench(replies={"recorder/start": Reply(False, "no answer", answered=False)})
    bench.press(["enter"], 0)
    assert bench.services == ["recorder/start"]


def test_a_prompt_takes_keys_as_text_and_its_held_enter_starts_no_take():
    bench = Bench()
    bench.press(["n"], 0)
    bench.press(["d", "d", "space", "up", "É", "x", "backspace", "enter"], 1)
    bench.press(["enter"], 1.5)
    assert bench.calls == [ServiceCall("recorder/set_parameters_atomically", {"notes": "dd É"})]


def test_the_second_line_of_a_paste_runs_no_actions():
    bench = Bench()
    bench.press(["n", "a", "enter", "d", "space"], 0)
    assert bench.services == ["recorder/set_parameters_atomically"]
    assert "ignored" in bench.screen[-1]


def test_a_long_text_shows_its_end_on_one_line():
    bench = Bench()
    bench.press(["n", *"abcdefghijklmnopqrstuvwxyz"], 0)
    assert bench.screen[-1].endswith("notes> opqrstuvwxyz")


@pytest.mark.parametrize("answered", [True, False])
@given(period_s=st.floats(0.11, 0.75), times=st.integers(2, 9))
def test_a_hammered_toggle_stops_with_each_press_and_never_engages_again(period_s, times, answered):
    bench = Bench(replies={} if answered else dict.fromkeys(ENGAGE + DISENGAGE))
    bench.type(tapped("space", period_s, times))
    assert bench.services == ENGAGE + DISENGAGE * (times - 1)


@given(delay_s=st.floats(0.2, 0.75), rate_hz=st.integers(20, 50), repeats=st.integers(3, 60))
def test_a_held_toggle_acts_once_and_a_press_just_after_it_stops(delay_s, rate_hz, repeats):
    bench, strokes = Bench(), held("space", 0, delay_s, rate_hz, repeats)
    bench.type(strokes)
    assert bench.services == ENGAGE
    bench = Bench()
    bench.type([*strokes, (strokes[-1][0] + 0.15, "space")])
    assert bench.services == ENGAGE + DISENGAGE


@pytest.mark.parametrize("mode", [Mode.ENGAGING, Mode.ENGAGED, Mode.HOMING])
def test_a_toggle_that_is_held_to_stop_asks_no_question_and_never_engages(mode):
    bench = Bench(replies=dict.fromkeys(DISENGAGE))
    bench.on_status("right", StatusDocument(mode=mode))
    bench.press(["space"], 0)
    assert bench.services == DISENGAGE
    bench.report(Mode.HOLD)
    bench.type(held("space")[1:])
    assert bench.services == DISENGAGE


def test_repeats_that_pile_up_in_a_stall_may_stop_but_start_nothing():
    bench = Bench()
    bench.press(["space", "enter"], 0)
    bench.press(["space", "enter"] * 30, 2)
    assert bench.services == [*ENGAGE, "recorder/start", *DISENGAGE]


def test_the_toggle_stops_an_arm_that_has_accepted_but_not_yet_reported():
    calls = []
    actions = Actions(ARMS, lambda call, then: calls.append((call.service, then)), str, lambda: 0)
    actions.on_mode("left", Mode.HOLD)
    actions.run("toggle_engage")
    for _, answer in calls[:]:
        answer(Reply(True, "engaged"))
    actions.run("toggle_engage")
    assert [service for service, _ in calls] == ENGAGE + DISENGAGE


def test_the_toggle_takes_every_arm_from_a_policy_without_waiting_for_a_reply():
    bench = Bench(replies=dict.fromkeys(ENGAGE))
    bench.report(Mode.POLICY)
    bench.press(["space"], 0)
    assert bench.services == ENGAGE


@pytest.mark.parametrize("keys", [["space"], ["escape"], ["a", "enter", "escape"]])
def test_a_stop_key_stops_an_engaged_arm_from_a_prompt(keys):
    bench = Bench()
    bench.report(Mode.ENGAGED)
    bench.press(["n", "b"], 0)
    assert not bench.calls
    bench.press(keys, 1)
    assert bench.services[-2:] == DISENGAGE


def test_a_key_that_is_pressed_twice_a_second_is_not_ignored_for_ever():
    bench = Bench()
    bench.type(tapped("d", 0.5, 5))
    assert bench.services == ["recorder/discard"] * 3


@pytest.mark.parametrize(("rate_hz", "repeats"), [(25, 100), (10, 40), (25, 1)])
def test_a_held_key_does_not_confirm_the_way_home(rate_hz, repeats):
    bench = Bench({"g": "home"}, FAR)
    bench.type(held("g", rate_hz=rate_hz, repeats=repeats))
    assert bench.services == HOME
    assert "189 degrees" in bench.screen[0]
    assert "\aCONFIRM: if the way is clear, press g again" in bench.screen[1]


@pytest.mark.parametrize(
    "strokes", [tapped("g", 0.9, 2), tapped("g", 0.4, 3), [*held("g", repeats=9), (1.4, "g")]]
)
def test_a_new_press_confirms_the_way_home(strokes):
    bench = Bench({"g": "home"}, FAR)
    bench.type(strokes)
    assert bench.services == HOME * 2


def test_a_hammered_home_key_stops_the_arm_and_does_not_send_it_off_again():
    bench = Bench({"g": "home"})
    bench.press(["g"], 0)
    bench.report(Mode.HOMING)
    bench.press(["g"], 0.4)
    bench.press([], 0.5)
    assert bench.services == HOME + DISENGAGE
    bench.report(Mode.HOLD)
    bench.type(tapped("g", 0.4, 6, start_s=0.8))
    assert bench.services == HOME + DISENGAGE


def test_an_arm_that_was_at_home_already_swallows_no_later_key():
    bench = Bench(KEYS | {"g": "home"})
    bench.report(Mode.HOLD)
    bench.type([(0, "g"), (1, "d")])
    assert bench.services == [*HOME, "recorder/discard"]


def test_troubles_are_shown_with_the_bell_and_a_damaged_take_is_never_called_kept():
    bench = Bench({"k": "keep"}, {"recorder/stop": Reply(True, "take_01 is damaged: a stall")})
    console, take = bench.console, {"take": "take_01", "stamp_ns": 1}
    console.on_take_event(TakeEvent(event="start", **take))
    lost = {"/arm/command": 7}
    console.on_take_event(TakeEvent(event="problem", problems=["a\x1b[2J"], lost=lost, **take))
    bench.press(["k"], 0)
    console.on_take_event(TakeEvent(event="stop", verdict="keep", damaged=True, **take))
    console.on_take_check(TakeCheck(issues=["a gap of 1.2 s", "a wrong rate"], **take))
    console.on_take_check(TakeCheck(take="take_02", stamp_ns=2))
    bench.report(Mode.ENGAGED)
    bench.on_status("left", StatusDocument(mode=Mode.DISENGAGED, note="leader_stale: silent"))
    assert [line.removeprefix("\r\x1b[K").rstrip() for line in bench.screen] == [
        "\aPROBLEM in take_01: a [2J",
        "\aPROBLEM in take_01: 7 message(s) lost on /arm/command",
        "take: take_01 is damaged: a stall",
        "\atake_01 is DAMAGED. Record it again.",
        "\atake_01 FAILED its check: a gap of 1.2 s (and 1 more: run `demoforge dataset validate`)",
        "take_02 is sound.",
        "\aleft is holding: leader_stale: silent",
    ]
