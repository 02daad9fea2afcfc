"""Which key does what."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from demoforge_core.config.base import Config, load_config
from demoforge_core.errors import lookup
from demoforge_leader.keyboard.decoder import KEY_NAMES
from demoforge_leader.virtual_hands import HAND_ACTIONS

PROMPTS = ("operator", "instruction", "notes")
ACTIONS = {
    "toggle_engage": "engage, or disengage if engaged",
    "engage": "make the robot follow the leader",
    "disengage": "hold the robot still",
    "reclutch": "anchor again at the leader's present pose",
    "home": "move the robot slowly to its home; any key stops it",
    "run_policy": "hand the robot to the policy; engage takes it back",
    "reset": "reset the scene",
    "toggle_take": "start a take, or keep the open one",
    "start": "start a take",
    "keep": "end the take and keep it",
    "reject": "end the take and mark it rejected",
    "discard": "end the take and set it aside",
    "undo_discard": "bring back the last discarded take",
    "reject_previous": "mark the previous take rejected",
    "operator": "type the operator's name",
    "instruction": "type the instruction",
    "notes": "type notes",
    "help": "show these keys",
    **HAND_ACTIONS,
}


def _check_action(action: str) -> str:
    lookup("action", action, ACTIONS)
    return action


class Keymap(Config):
    """A keymap file: the action of each key."""

    keys: dict[str, Annotated[str, AfterValidator(_check_action)]] = Field(min_length=1)
    """Case does not count, so that Caps Lock changes nothing."""
    repeat_guard_s: float = Field(default=0.8, ge=0)
    """A key that comes after this long without it was not held. X11 repeats after 0.66 s."""

    @field_validator("keys", mode="before")
    @classmethod
    def _name_keys(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        named = {}
        for key, action in keys.items():
            name = "space" if key == " " else str(key).lower()
            if name not in KEY_NAMES and not (len(name) == 1 and name.isprintable()):
                raise ValueError(
                    f"no key {key!r}. Give one character, in quotes if it is punctuation, "
                    f"or one of: {', '.join(KEY_NAMES)}."
                )
            if name in named:
                raise ValueError(f"{name!r} is there twice. Capitals count as small letters.")
            named[name] = action
        return named

    def for_a_real_arm(self) -> "Keymap":
        """Copy the keymap, with `home` in place of `reset`."""
        keys = {key: "home" if action == "reset" else action for key, action in self.keys.items()}
        return self.model_copy(update={"keys": keys})

    def without_hands(self) -> "Keymap":
        """Copy the keymap, without the keys that move a hand."""
        keys = {key: action for key, action in self.keys.items() if action not in HAND_ACTIONS}
        return self.model_copy(update={"keys": keys})

    def describe(self) -> str:
        """List the keys, in a line for each action that has one."""
        lines = []
        for action, meaning in ACTIONS.items():
            if keys := [key for key, bound in self.keys.items() if bound == action]:
                lines.append(f"  {' '.join(keys):<10} {meaning}")
        return "\n".join(lines)


def load_keymap(name: str | Path) -> Keymap:
    """Load a built-in keymap by name, or the file at a path."""
    return load_config(Keymap, "keymap", name)
