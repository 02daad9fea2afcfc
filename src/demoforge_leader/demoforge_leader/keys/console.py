"""What a key press means: an action, a held key's repeat, or text for a prompt."""

import math
from collections.abc import Callable, Sequence

from demoforge_core.documents import StatusDocument
from demoforge_core.samples import Mode
from demoforge_leader.keys.actions import Actions, Send
from demoforge_leader.keys.keymap import PROMPTS, Keymap
from demoforge_leader.virtual_hands import HAND_ACTIONS, MOVES

# Until the controller can have said that it is going home.
_HOME_NEWS_S = 0.5
_CLEAR_LINE = "\r\x1b[K"


class Console:
    """`write` shows text to the operator, on a screen that is `columns()` wide.

    `move` is given each action for the hands.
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
        self._actions = Actions(arms, send, self._say)
        self._write = write
        self._columns = columns
        self._last_seen_s: dict[str, float] = {}
        self._prompt = ""
        self._text = ""
        self._homing: set[str] = set()
        self._piloted: set[str] = set()
        self._sent_home_s = -math.inf

    def show_help(self) -> None:
        self._say(f"Keys (Ctrl-C ends the session):\n{self._keymap.describe()}")

    def hear(self, arm: str, status: StatusDocument) -> None:
        (self._homing.add if status.mode == Mode.HOMING else self._homing.discard)(arm)
        (self._piloted.add if status.mode == Mode.POLICY else self._piloted.discard)(arm)
        if self._piloted and self._prompt:
            self._edit("escape")
        if status.note:
            holding = "" if Mode(status.mode).engaged else " is holding"
            self._say(f"{arm}{holding}: {status.note}")

    def press(self, keys: Sequence[str], now_s: float) -> None:
        """`keys` arrived together, at `now_s` on a monotonic clock."""
        for index, key in enumerate(keys):
            # A terminal reports no release, so a pause is the only sign of one.
            pause_s = now_s - self._last_seen_s.get(key.lower(), -math.inf)
            self._last_seen_s[key.lower()] = now_s
            repeated = pause_s < self._keymap.repeat_guard_s
            if self._homing or now_s - self._sent_home_s < _HOME_NEWS_S:
                if not (repeated and self._action(key) == "home"):
                    self._actions.run("disengage")
            elif self._prompt:
                self._edit(key)
                if not self._prompt and set(keys[index:]) != {key}:
                    # The further lines of a paste would run as actions.
                    self._say("The text after the first line was ignored.")
                    return
            # Someone who hammers the key that stops the robot must be heard.
            elif not repeated or self._action(key) in ("disengage", *MOVES):
                self._act(key)
                self._sent_home_s = now_s if self._action(key) == "home" else self._sent_home_s
        if keys and self._prompt:
            self._draw_prompt()

    def _action(self, key: str) -> str | None:
        return self._keymap.keys.get(key.lower())

    def _act(self, key: str) -> None:
        action = self._action(key)
        if action is None:
            self._say(f"The key {key!r} has no action.")
        elif action in HAND_ACTIONS:
            self._move(action)
        elif action == "help":
            self.show_help()
        elif action in PROMPTS and self._piloted:
            self._say("No typing while the policy drives, so that every key can stop it.")
        elif action in PROMPTS:
            self._say(f"Type the {action} for the next takes. Enter sets it and Escape cancels.")
            self._prompt, self._text = action, ""
        else:
            self._actions.run(action)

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

    def _say(self, text: str) -> None:
        self._write(f"{_CLEAR_LINE}{text}\n")
        if self._prompt:
            self._draw_prompt()

    def _draw_prompt(self) -> None:
        """Only the end of a long text, since a line that has wrapped cannot be drawn again."""
        label = f"{self._prompt}> "
        room = max(self._columns() - len(label) - 1, 1)
        self._write(f"{_CLEAR_LINE}{label}{self._text[-room:]}")
