"""The property: an arm moves only by what its own operator did since engaging.

Random sessions mix engaging, stopping, tuning, input at any position, dropouts and a second
publisher, on the real controllers and retargeter. Every tick's command is checked. Homing, a policy
and `joint` mode's approach are the exceptions to the property, so the sessions leave them out.
"""

from collections import Counter
from dataclasses import dataclass, replace
from random import Random

import numpy as np
import pytest
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

from demoforge_core.geometry.poses import make_pose, moved, rotation_matrix
from demoforge_core.profile.description import ORIGIN
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import JointSample, Request
from demoforge_core.streams.tracked_input import MOTION, SIDES, TRACKING, WORLD, Controls
from demoforge_robot.kinematics.forward import Kinematics
from teleop_loop import PERIOD_S, Loop, gap

EXAMPLES, STEPS = 4, 70
RIVAL = Refusal(RefusalCode.SECOND_PUBLISHER, "in a test")
EXACT = np.array([2e-4, 1e-3])
"""In metres and radians: what a solver or a filter may still have left when the arm rests."""
SESSION = {
    "session__anchor_x": (0.0, 0.3),
    "session__anchor_z": (-0.9, -0.7),
    "session__coordinate_system": ("raw", "isaac_sim"),
    "session__anchor_rotation_mode": ("fixed", "follow_prim", "follow_prim_smoothed"),
    "session__anchor_fixed_height": (True, False),
    "session__tracking_space_path": ("red_cube", "green_cube", "arm", ""),
    "locomotion__enabled": (True, True, False),
    "locomotion__settings__linear_step": (0.0, 0.003),
    "grasp__right__enabled": (True, True, False),
    "grasp__right__config_path": ("", "builtin://xarm_grasp", "HALF"),
}
TUNINGS = {
    "gello_ur": {
        "gello__right__settings__mode": ("eef_delta", "joint_delta"),
        "gello__right__settings__pos_scale": (0.5, 1.0),
    },
    "floating": SESSION
    | {
        "floating__right__settings__target_rot_y_deg": (180, 90),
        "floating__right__settings__pos_kp": (20, 60),
    },
    "ik_arm": SESSION
    | {
        "session__tracking_space_path": ("red_cube", "arm", "base", ""),
        "locomotion__settings__prim_path": ("base", "base", ORIGIN),
        "ik__right__settings__ee_link": ("", "wrist_3_link"),
        "ik__right__settings__ee_rot_x_deg": (0, 45),
        "ik__right__settings__solver": ("position-based", "levenberg-marquardt"),
    },
}


@dataclass
class Account:
    """What one engaged arm's operator has done since it was engaged, or last at rest."""

    tool: np.ndarray
    allowed: np.ndarray
    steering: bool = False
    pushing: bool = False
    free_until_s: float = 0.0


class RandomSession:
    def __init__(self, profile, frame, random, half_grasp):
        self.random, self.frame, self.tunings = random, frame, TUNINGS[profile]
        self.half_grasp, self.seen = half_grasp, Counter()
        self.loop = loop = Loop(
            profile, session__tracking_space_enabled=True, session__anchor_smoothing=0.1
        )
        loop.frame, loop.closes_to = frame, 0.6
        self.kinematics = {arm: Kinematics(chain) for arm, chain in loop.names.chains.items()}
        self.accounts, self.key = {}, np.zeros(3)
        self.grip_may_change, self.refusal = False, None
        if frame:
            self.put_the_hand_anywhere()
        else:
            loop.leaders["arm"] = JointSample(0, np.array(loop.arms["arm"].home), 0.0)

    def step(self):
        actions = {self.engage: 6, self.stop: 1, self.move: 3, self.pull_trigger: 4}
        actions |= {self.tune: 4, self.drop_out: 2, self.meet_a_rival: 0.5, self.rest: 2}
        if self.frame:
            actions |= {self.hold_a_key: 1, self.hold_a_stick: 2, self.move_the_objects: 2}
        (action,) = self.random.choices(list(actions), list(actions.values()))
        note(f"{action.__name__}, with {list(self.accounts)} engaged")
        action()
        self.run(self.random.choice((0.03, 0.12)))

    def run(self, seconds):
        for _ in range(round(seconds / PERIOD_S)):
            self.tick()

    def tick(self, arm=None, request=Request.NONE):
        loop = self.loop
        if self.key.any() and "right" in loop.poses:
            loop.poses["right"] = moved(loop.poses["right"], self.key * PERIOD_S, np.zeros(3))
            for account in self.accounts.values():
                if account.pushing:
                    account.allowed[0] += np.linalg.norm(self.key) * PERIOD_S
        counts = {name: len(outputs) for name, outputs in loop.outputs.items()}
        before = {name: self.last_command(name) for name in loop.arms}
        if arm:
            loop.request(arm, request)
        loop.tick()
        for name, count in counts.items():
            if len(loop.outputs[name]) > count:
                self.check(name, before[name])

    def last_command(self, arm):
        return next(each.command for each in reversed(self.loop.outputs[arm]) if each.command)

    def check(self, arm, before):
        loop, now_s = self.loop, self.loop.ticks * PERIOD_S
        inputs, command = loop.inputs[arm][-1], loop.command(arm)
        if not loop.mode(arm).engaged:
            self.accounts.pop(arm, None)
        elif inputs.request in (Request.ENGAGE, Request.RECLUTCH) and not self.refusal:
            self.accounts[arm] = Account(self.kinematics[arm].forward(before.position), np.zeros(2))
            self.seen[f"engaged {arm}"] += 1
        else:
            assert arm in self.accounts, "it engaged by itself"
        assert not (loop.second_publisher and arm in self.accounts)
        if not command:
            return
        assert self.grip_may_change or command.gripper == before.gripper
        if not (account := self.accounts.get(arm)):
            trusted = [before] if loop.contested else [before, inputs.follower]
            assert any(each and np.array_equal(command.position, each.position) for each in trusted)
            return
        tool = self.kinematics[arm].forward(command.position)
        if account.steering:
            account.free_until_s = now_s + 0.7
        if now_s < account.free_until_s:
            account.tool = tool
        assert (gap(tool, account.tool) <= 1.1 * account.allowed + EXACT).all()

    def ask(self, arm, request):
        self.refusal, count = (
            self.loop.controllers[arm].refusal(request),
            len(self.loop.outputs[arm]),
        )
        while len(self.loop.outputs[arm]) == count:
            self.tick(arm, request)
        note(f"  {request.name} {arm}: {self.refusal}")

    def engage(self):
        """An operator who is refused lets go of the controls, waits and tries again."""
        for arm in self.loop.arms:
            if self.random.random() < 0.8:
                self.ask(arm, Request.RECLUTCH if arm in self.accounts else Request.ENGAGE)
                if self.refusal:
                    self.let_go()
                    self.run(0.3)
                    self.ask(arm, Request.ENGAGE)

    def stop(self):
        self.ask(self.random.choice(list(self.loop.arms)), Request.DISENGAGE)

    def rest(self):
        """Wait until the arms have done all that was asked, so that nothing is left to allow."""
        self.let_go()
        for _ in range(40):
            before = [self.last_command(arm).position for arm in self.loop.arms]
            self.run(0.1)
            after = [self.last_command(arm).position for arm in self.loop.arms]
            if abs(np.concatenate(before) - np.concatenate(after)).max() < 1e-5:
                break
        for arm, account in self.accounts.items():
            account.tool = self.kinematics[arm].forward(self.last_command(arm).position)
            account.allowed, account.free_until_s = np.zeros(2), 0.0

    def let_go(self):
        self.key = np.zeros(3)
        self.set_stick("left", 0.0)
        self.set_stick("right", 0.0)
        self.stop_steering()

    def stop_steering(self):
        for account in self.accounts.values():
            account.steering = False

    def vector(self, size, count=3):
        return np.array([self.random.uniform(-size, size) for _ in range(count)])

    def put_the_hand_anywhere(self):
        self.loop.poses["right"] = make_pose(self.vector(1.5), rotation_matrix(self.vector(2)))

    def put_the_leader_anywhere(self):
        leader = self.loop.leaders["arm"]
        self.loop.leaders["arm"] = replace(leader, position=leader.position + self.vector(1, 6))

    def move(self):
        loop, account = self.loop, self.accounts.get("arm")
        if not account:
            (self.put_the_hand_anywhere if self.frame else self.put_the_leader_anywhere)()
            self.run(0.03 if self.frame else 1.5)
        elif self.frame:
            shift, turn = self.vector(0.01), self.vector(0.02)
            loop.poses["right"] = moved(loop.poses["right"], shift, turn)
            # An end link puts the tool up to 0.2 m from the hand.
            angle = np.linalg.norm(turn)
            account.allowed += np.linalg.norm(shift) + 0.2 * angle, angle
        else:
            leader, turns = loop.leaders["arm"], self.vector(0.005, 6)
            loop.leaders["arm"] = replace(leader, position=leader.position + turns)
            # No joint is more than 1.3 m from the tool.
            account.allowed += abs(turns).sum() * np.array([1.3, 1])

    def hold_a_key(self):
        """Both in the `motion` frame, and as the studio's keys do."""
        self.key = 0.15 * np.eye(3)[self.random.randrange(3)] * self.random.choice((-1, 1))
        for account in self.accounts.values():
            account.pushing = True
        self.run(0.06)

    def set_stick(self, side, value):
        self.loop.controls[side] = replace(self.loop.controls[side], stick_x=value)

    def hold_a_stick(self):
        self.set_stick(self.random.choice(SIDES), self.random.choice((-1.0, 0.5, 1.0)))
        for account in self.accounts.values():
            account.steering = True

    def pull_trigger(self):
        """The grip may change only if the trigger passes it on its way."""
        loop, pull = self.loop, self.random.choice((0.0, 0.3, 0.8, 1.0, 1.0))
        grip, asked = self.last_command("arm").gripper, [self.asked_grip()]
        if self.frame:
            loop.controls["right"] = replace(loop.controls["right"], trigger=pull)
        else:
            loop.leaders["arm"] = replace(loop.leaders["arm"], gripper=pull)
        self.grip_may_change = "arm" in self.accounts
        self.run(0.02)
        self.grip_may_change = False
        asked.append(self.asked_grip())
        if self.last_command("arm").gripper != grip:
            self.seen["gripped"] += 1
            ends_a_stroke = pull in (0, 1)
            assert ends_a_stroke or min(asked) - 0.05 <= grip <= max(asked) + 0.05

    def asked_grip(self):
        return self.loop.goal("arm").gripper if self.frame else self.loop.leaders["arm"].gripper

    def tune(self):
        keys = self.random.sample(list(self.tunings), 2)
        changes = {key: self.random.choice(self.tunings[key]) for key in keys}
        changes = {k: self.half_grasp if v == "HALF" else v for k, v in changes.items()}
        note(f"  {changes}")
        before = self.loop.profile
        self.loop.tune(**changes)
        if self.loop.profile != before:
            self.stop_steering()
            self.seen["tuned"] += len(self.accounts)

    def move_the_objects(self):
        for name in ("red_cube", "green_cube"):
            yaw = rotation_matrix(self.vector(2) * (0, 0, 1))
            self.loop.retargeter.objects[name] = make_pose(self.vector(0.5), yaw)

    def drop_out(self):
        """Whatever was silent comes back somewhere else."""
        loop = self.loop
        what = self.random.choice([*loop.arms, *(("hand", "stick") if self.frame else ["leader"])])
        note(f"  {what}")
        if what == "hand":
            del loop.poses["right"]
            self.run(0.3)
            self.put_the_hand_anywhere()
        elif what == "stick":
            del loop.controls["left"]
            self.run(0.55)
            loop.controls["left"] = Controls(stick_x=1.0)
        elif what == "leader":
            leader = loop.leaders.pop("arm")
            self.run(0.55)
            loop.leaders["arm"] = leader
            self.put_the_leader_anywhere()
            self.run(0.03)
        else:
            loop.silent = {what}
            self.run(loop.controllers[what].config.stale_s + 0.05)
            follower, loop.silent = loop.followers[what], set()
            shift = abs(self.vector(self.random.choice((0, 0.08)), len(follower.position)))
            loop.followers[what] = replace(follower, position=follower.position + shift)
        if what == "stick":
            self.run(0.03)
            self.let_go()

    def meet_a_rival(self):
        loop = self.loop
        followers, leaders = dict(loop.followers), dict(loop.leaders)
        loop.second_publisher, loop.contested = RIVAL, self.random.random() < 0.5
        for samples in (loop.leaders, loop.followers) if loop.contested else (loop.leaders,):
            for arm, own in samples.items():
                samples[arm] = replace(own, position=own.position + 0.3, gripper=0.0)
        self.run(0.03)
        for arm in loop.arms:
            self.ask(arm, Request.ENGAGE)
            assert self.refusal == RIVAL
        if loop.contested:
            loop.followers = followers
        loop.leaders, loop.second_publisher, loop.contested = leaders, None, False


@pytest.fixture(scope="module")
def half_grasp(tmp_path_factory):
    path = tmp_path_factory.mktemp("grasp") / "half.yaml"
    path.write_text("joints: [{name: drive_joint, target_range: [5, 24]}]")
    return str(path)


@pytest.mark.parametrize(
    ("profile", "frame"),
    [
        ("gello_ur", None),
        ("floating", TRACKING),
        ("floating", MOTION),
        ("ik_arm", TRACKING),
        ("ik_arm", WORLD),
    ],
)
def test_an_arm_moves_only_by_what_its_operator_did_since_engaging(profile, frame, half_grasp):
    seen = Counter()

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(st.integers(min_value=0))
    def holds(seed):
        session = RandomSession(profile, frame, Random(seed), half_grasp)
        for _ in range(STEPS):
            session.step()
        seen.update(session.seen)

    holds()
    assert min(seen[what] for what in ("engaged arm", "tuned", "gripped")) >= 3, seen
