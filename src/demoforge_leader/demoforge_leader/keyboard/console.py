"""What a key press means: an action, a held key's repeat, or text for a prompt."""

import re
from collections.abc import Callable, Sequence

from demoforge_core.streams.documents import StatusDocument, TakeCheck, TakeEvent
from demoforge_core.streams.refusal import RefusalCode
from demoforge_core.streams.samples import Mode
from demoforge_leader.keyboard.actions import ActionOutcome, Actions, Send
from demoforge_leader.keyboard.keymap import PROMPTS, Keymap
from demoforge_leader.keyboard.repeats import RepeatFilter
from demoforge_leader.keyboard.take_alerts import check_verdict, event_alerts
from demoforge_leader.virtual_hands import HAND_ACTIONS, MOVES

_CLEAR_LINE = "\r\x1b[K"
_BELL = "\a"
_CONTROL_CODES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_STOPS = ("toggle_engage", "disengage")


class KeyConsole:
    """Turns key presses into actions, and shows the operator what the rig reports.

    Args:
        write: Shows text to the operator.
        columns: Gives the screen's width.
        move: Is given each action for the hands.
    """

    def __init__(
        self,
        keymap: Keymap,
        arms: Sequence[str],
        send: Send,
        write: Callable[[str], None],
        columns: Callable[[], int],
        move: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._keymap, self._move = keymap, move
        self._now_s = 0.0
        self._actions = Actions(arms, send, self._on_outcome, lambda: self._now_s)
        self._repeats = RepeatFilter(keymap.repeat_guard_s)
        self._write = write
        self._columns = columns
        self._prompt = ""
        self._text = ""
        self._driven: set[str] = set()
        self._home_key = ""
        """The key that last asked for the way home."""
        self._awaits_home_confirmation = False

    def show_help(self) -> None:
        self._say(f"Keys (Ctrl-C ends the session):\n{self._keymap.describe()}")

    def on_status(self, arm: str, status: StatusDocument) -> None:
        """Show why an arm does not follow, with the bell if it has just stopped by itself."""
        mode, was_driven = Mode(status.mode), arm in self._driven
        self._actions.on_mode(arm, mode)
        is_driven = mode.engaged or mode in (Mode.HOMING, Mode.POLICY)
        if is_driven:
            self._driven.add(arm)
        else:
            self._driven.discard(arm)
        if mode == Mode.POLICY and self._prompt:
            self._edit("escape")
        if status.note:
            holding = "" if mode.engaged else " is holding"
            self._say(f"{arm}{holding}: {status.note}", bell=was_driven and not is_driven)

    def on_take_event(self, event: TakeEvent) -> None:
        for alert in event_alerts(event):
            self._say(alert, bell=True)

    def on_take_check(self, check: TakeCheck) -> None:
        self._say(check_verdict(check), bell=bool(check.issues))

    def press(self, keys: Sequence[str], now_s: float) -> None:
        """Act on `keys`, which arrived together at `now_s` on a monotonic clock.

        Call it on every poll, since only the silence after a stroke may show it to be a press.
        """
        self._now_s = now_s
        for key in self._repeats.poll(keys, now_s):
            self._on_probable_press(key)
        for index, key in enumerate(keys):
            is_press = self._repeats.is_press(key)
            if self._prompt:
                self._type(key)
                if not self._prompt and set(keys[index:]) != {key}:
                    # The further lines of a paste would run as actions.
                    self._say("The text after the first line was ignored.")
                    for ignored in keys[index + 1 :]:
                        self._stop_if_asked(ignored)
                    return
            elif self._actions.is_homing:
                if is_press or self._action(key) != "home":
                    self._stop(key)
            elif is_press or self._action(key) in ("disengage", *MOVES):
                self._act(key)
        if keys and self._prompt:
            self._draw_prompt()

    def _action(self, key: str) -> str | None:
        """Look up a key's action. Escape stops the robot unless the keymap gives it another."""
        return self._keymap.keys.get(key.lower(), "disengage" if key == "escape" else None)

    def _on_probable_press(self, key: str) -> None:
        action, actions = self._action(key), self._actions
        takes_over = action == "engage" and actions.is_policy_driving
        if action == "toggle_engage" or takes_over or (action == "home" and actions.is_homing):
            self._stop(key)
        elif action == "home" and self._awaits_home_confirmation:
            self._say(f"That was too soon to tell from a held key. Press {key} once more.")

    def _stop(self, key: str) -> None:
        """Disengage. Someone who goes on hammering that key must not start the robot again."""
        self._repeats.require_rest(key)
        self._actions.run("disengage")

    def _stop_if_asked(self, key: str) -> None:
        """Let a key that is taken as text still stop the robot."""
        actions = self._actions
        if actions.is_homing or (self._action(key) in _STOPS and actions.is_moving):
            self._stop(key)

    def _act(self, key: str) -> None:
        action = self._action(key)
        self._awaits_home_confirmation = False
        if action == "home":
            self._home_key = key.lower()
        if action is None:
            self._say(f"The key {key!r} has no action.")
        elif action in HAND_ACTIONS:
            self._move(action)
        elif action == "help":
            self.show_help()
        elif action in PROMPTS and self._actions.is_policy_driving:
            self._say("No typing while the policy drives, so that every key can stop it.")
        elif action in PROMPTS:
            self._say(f"Type the {action} for the next takes. Enter sets it and Escape cancels.")
            self._prompt, self._text = action, ""
        else:
            if action == "toggle_engage":
                self._repeats.require_rest(key)
            self._actions.run(action)

    def _on_outcome(self, outcome: ActionOutcome) -> None:
        self._say(str(outcome))
        if outcome.reply.is_refused_as(RefusalCode.CONFIRM_HOME):
            self._awaits_home_confirmation = True
            question = f"CONFIRM: if the way is clear, press {self._home_key} again to go home."
            self._say(question, bell=True)

    def _type(self, key: str) -> None:
        self._repeats.dismiss(key)
        self._repeats.require_rest(key)
        self._stop_if_asked(key)
        self._edit(key)

    def _edit(self, key: str) -> None:
        if key in ("enter", "escape"):
            prompt, self._prompt = self._prompt, ""
            if key == "enter":
                self._actions.set_text(prompt, self._text)
            else:
                self._say(f"{prompt}: unchanged")
        elif key == "backspace":
            self._text = self._text[:-1]
        elif key in ("space", "tab"):
            self._text += " "
        elif len(key) == 1:
            self._text += key

    def _say(self, text: str, bell: bool = False) -> None:
        # Other nodes' words must not steer the terminal.
        line = _CONTROL_CODES.sub(" ", text)
        self._write(f"{_CLEAR_LINE}{_BELL if bell else ''}{line}\n")
        if self._prompt:
            self._draw_prompt()

    def _draw_prompt(self) -> None:
        """Only the end of a long text, since a line that has wrapped cannot be drawn again."""
        label = f"{self._prompt}> "
        room = max(self._columns() - len(label) - 1, 1)
        self._write(f"{_CLEAR_LINE}{label}{self._text[-room:]}")
