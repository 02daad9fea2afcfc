"""Runs a policy against the clock, with inference on its own thread while actions go out."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Thread

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.refusal import RefusalCode
from demoforge_data.features.observations import arm_values
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import Image
from demoforge_learn.env.actions import action_rows, targets
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.policies.base import Policy
from demoforge_learn.policies.fault import PolicyFaultError
from demoforge_robot.ik.path import PathIk

Targets = dict[str, Array]
"""By arm: the joints, the gripper, and any fingers."""

# More than one action's step at the usual top speed, so the controller's limits are holding it up.
_BEHIND_RAD = 0.035


@dataclass(frozen=True)
class LiveObservation:
    """The newest of all that a live policy observes, and the commands that it goes on from."""

    now: Take
    images: Callable[[], Mapping[str, Image]]
    """Decoding them is slow, so it is left to the thread."""
    commands: Targets
    """The controller's latest."""


class AsyncPolicy:
    """Gives a policy's targets at a steady rate, while inference runs on another thread.

    Call `tick` at the action rate while the policy drives, and `clear_actions` before that.
    """

    def __init__(
        self,
        policy: Policy,
        interface: PolicyInterface,
        ik: Mapping[str, PathIk],
        max_latency_s: float,
    ) -> None:
        self.latency_s = 0.0
        self._policy, self._interface, self._ik = policy, interface, ik
        self._builder, self._max_latency_s = interface.builder(), max_latency_s
        self._jobs: SimpleQueue[tuple[Future[list[Array]], LiveObservation, bool]] = SimpleQueue()
        self._inference: Future[list[Array]] | None = None
        self._asked_s = 0.0
        self._pending: list[Array] = []
        self._last: Targets | None = None
        self._behind = math.inf
        # A daemon, so that a policy which hangs does not keep the process alive.
        Thread(target=self._serve, daemon=True).start()

    def warm_up(self, moment: LiveObservation) -> Future[list[Array]]:
        """Call the policy once ahead of time, since a first call is often many times slower."""
        self._jobs.put((inference := Future[list[Array]](), moment, True))
        return inference

    def clear_actions(self) -> None:
        """Drop the queued actions, which were predicted for a scene that has since changed."""
        self._inference, self._pending, self._last = None, [], None

    def tick(self, moment: LiveObservation, now_s: float) -> Targets:
        """Give the next targets, or the last again while waiting. Raises if it must stop."""
        begins = self._last is None
        self._last = last = self._last or moment.commands
        if self._inference and self._inference.done():
            self._pending, self._inference = self._inference.result(), None
            self.latency_s = now_s - self._asked_s
        elif self._inference and now_s - self._asked_s > self._max_latency_s:
            raise PolicyFaultError(
                RefusalCode.LATE_INFERENCE,
                f"the policy took over {self._max_latency_s:g} s; use a faster "
                "machine or raise max_latency_s",
            )
        if self._pending and not self._is_catching_up(last, moment.commands):
            self._last = self._targets(self._pending.pop(0), moment.now, last)
        if not (self._pending or self._inference):
            self._inference, self._asked_s = Future(), now_s
            self._jobs.put((self._inference, moment, begins))
        return self._last

    def _is_catching_up(self, last: Targets, commands: Targets) -> bool:
        """Tell whether to wait for the arm, lest the gripper close before it has got there."""
        before = self._behind
        counts = {arm: len(ik.kinematics.chain.joints) for arm, ik in self._ik.items()}
        gaps = (last[arm][:count] - commands[arm][:count] for arm, count in counts.items())
        self._behind = max(float(abs(gap).max()) for gap in gaps)
        if _BEHIND_RAD < self._behind < before:
            return True
        self._behind = math.inf
        return False

    def _targets(self, action: Array, now: Take, last: Targets) -> Targets:
        measured = arm_values(self._builder.last_row(now).measured)
        with np.errstate(all="ignore"):
            commanded = self._interface.definition.decode(action, measured)
        for values in commanded.values():
            if values.tool_pose is not None and not np.isfinite(values.tool_pose).all():
                raise PolicyFaultError(
                    RefusalCode.BAD_ACTION, "the policy's quaternion has no length"
                )
        return {arm: targets(values, last[arm], self._ik[arm]) for arm, values in commanded.items()}

    def _serve(self) -> None:
        while True:
            inference, moment, begins = self._jobs.get()
            try:
                images = moment.images()
            except DemoforgeError as error:
                inference.set_exception(error)
                continue
            try:
                inference.set_result(self._infer(moment.now, images, begins))
            except DemoforgeError as error:
                inference.set_exception(
                    PolicyFaultError(RefusalCode.BAD_ACTION, str(error).rstrip("."))
                )
            except Exception as error:  # noqa: BLE001 (a user's policy may raise anything)
                inference.set_exception(
                    PolicyFaultError(RefusalCode.POLICY_FAILED, f"{error!r:.200}")
                )

    def _infer(self, now: Take, images: Mapping[str, Image], begins: bool) -> list[Array]:
        if begins:
            getattr(self._policy, "reset", lambda: None)()
        observation = self._builder.observation(self._builder.last_row(now), images)
        rows = action_rows(self._policy(observation), "the policy")
        names = self._interface.definition.action_names()
        if len(rows[0]) != len(names):
            raise DemoforgeError(f"it has {len(rows[0])} values, and {len(names)} are needed")
        if not (finite := np.isfinite(rows).all(axis=0)).all():
            raise DemoforgeError(f"its {names[finite.argmin()]} is not finite")
        return rows
