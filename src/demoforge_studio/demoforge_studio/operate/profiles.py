"""Loads, checks, tunes, saves and deletes profiles, while one of them runs."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_args

from demoforge_core.config.base import as_name, is_under, plain_fields
from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.config.rig import RigConfig
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.profile import Profile, load_profile
from demoforge_core.profile.description import LIVE_KEYS
from demoforge_leader.keyboard.actions import Reply, Send, ServiceCall
from demoforge_rollout.profile_check import check_profile
from demoforge_ros import topics
from demoforge_studio.log import MessageLog
from demoforge_studio.web.tabs import Tabs

_BUILT_IN = " (built in)"


class ProfileManager:
    """The page's profile panel.

    The profiles in `folder` are the user's, and only they are ever written or deleted.
    """

    def __init__(
        self, config: RigConfig, folder: Path, send: Send, tabs: Tabs, log: MessageLog
    ) -> None:
        self._config, self._folder, self._send, self._tabs, self._log = (
            config,
            folder,
            send,
            tabs,
            log,
        )
        self.on_profile(config.load_profile())
        self.list_files()

    def on_profile(self, running: Profile) -> None:
        self.running = running
        fields = [
            {
                "key": key,
                "value": value,
                "choices": get_args(field.annotation),
                "help": field.description,
            }
            for key, value, field in plain_fields(running)
            if is_under(key, LIVE_KEYS)
        ]
        self._tabs.show(tuning=fields)

    def list_files(self) -> None:
        listed = {"folder": str(self._folder), "own": list(self._own()), "all": list(self._files())}
        self._tabs.show(profiles=listed)

    def tune(self, values: Mapping[str, object]) -> None:
        for key in values:
            if not is_under(key, LIVE_KEYS) or key not in _values(self.running):
                raise DemoforgeError(f"{key!r} is not a key that can change while a profile runs.")
        self._ask(ServiceCall(topics.TUNE_PROFILE, values), lambda _: None)

    def load(self, name: str) -> None:
        """Apply a profile's live keys to the running scene, whichever scene the profile names."""
        loaded = load_profile(lookup("profile", name, self._files()))
        live = {key: value for key, value in _values(loaded).items() if is_under(key, LIVE_KEYS)}
        later = _differences(loaded.model_dump(exclude={"description"}), self.running.model_dump())
        note = f" A restart is needed for: {', '.join(later)}." if later else ""
        running = _values(self.running)
        changes = {key: value for key, value in live.items() if value != running[key]}
        self._ask(
            ServiceCall(topics.TUNE_PROFILE, changes),
            lambda _: self._log.say(f"Loaded {name}.{note}"),
        )

    def validate(self, name: str) -> None:
        """Check a profile against the running scene, as that is where it would be loaded."""
        path, scene = lookup("profile", name, self._files()), self._config.load_profile().scene
        task, robot = self._config.task or scene.task, self._config.robot or scene.robot
        if not robot and (own := self._config.load_brief().robot.name) in built_in_configs("robot"):
            robot = own
        found = check_profile(RigConfig(profile=str(path), task=task, robot=robot))
        counts = f"{name}: {len(found.errors)} error(s), {len(found.warnings)} warning(s)"
        self._log.say("\n".join([counts, *found.errors, *found.warnings]), bad=bool(found.errors))

    def save(self, name: str, overwrite: bool) -> None:
        if name != as_name(name):
            raise DemoforgeError(
                f"{name!r} cannot name a profile. Use letters, digits and _, as in {as_name(name)}."
            )
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DemoforgeError(f"{self._folder}: {error.strerror}.") from None

        def saved(reply: Reply) -> None:
            self._log.say(reply.message)
            self.list_files()

        aim = ServiceCall(topics.TUNE_PROFILE, {"save_as": str(self._folder / f"{name}.yaml")})
        self._ask(aim, lambda _: self._ask(ServiceCall(topics.SAVE_PROFILE, overwrite), saved))

    def delete(self, name: str) -> None:
        if name in self._files().keys() - self._own().keys():
            raise DemoforgeError("a built-in profile cannot be deleted.")
        path = lookup("profile", name, self._own())
        try:
            path.unlink()
        except OSError as error:
            raise DemoforgeError(f"{path}: {error.strerror}.") from None
        self._log.say(f"deleted {path}")
        self.list_files()

    def _ask(self, call: ServiceCall, then: Callable[[Reply], None]) -> None:
        def on_reply(reply: Reply) -> None:
            if reply.success:
                then(reply)
            else:
                self._log.say(reply.message, bad=True)

        self._send(call, on_reply)

    def _own(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self._folder.glob("*.yaml"))}

    def _files(self) -> dict[str, Path]:
        return self._own() | {n + _BUILT_IN: p for n, p in built_in_configs("profile").items()}


def _values(profile: Profile) -> dict[str, Any]:
    return {key: value for key, value, _ in plain_fields(profile)}


def _differences(new: Mapping[str, Any], old: Mapping[str, Any], prefix: str = "") -> list[str]:
    """List the keys that differ and cannot change while a profile runs."""
    keys = []
    for name, value in new.items():
        key = prefix + name
        if name != "joint_aliases" and isinstance(value, dict):
            keys += _differences(value, old[name], f"{key}.")
        elif value != old[name] and (isinstance(value, dict) or not is_under(key, LIVE_KEYS)):
            keys.append(key)
    return keys
