"""The three parameters by which every node learns its task and its robot."""

from demoforge_core.config.base import Config
from demoforge_core.config.installed_files import find_config
from demoforge_core.errors import ConfigError
from demoforge_core.profile import Profile, load_profile
from demoforge_core.profile.description import owner
from demoforge_core.robot.description import RobotDescription
from demoforge_core.streams.tracked_input import SIDES
from demoforge_core.task import TaskBrief, TaskDescription, load_brief

_USUAL_TASK = "carrot_in_pot"


class RigConfig(Config):
    """The task, the robot and the profile that a node was started with."""

    task: str = ""
    """A built-in task or a path. If empty, the profile's, or else carrot_in_pot."""
    robot: str = ""
    """A built-in robot or a path. If empty, the profile's, or else the task's."""
    profile: str = ""
    """A built-in profile or a path."""

    def load_profile(self) -> Profile:
        return load_profile(self.profile) if self.profile else Profile()

    def profile_name(self) -> str:
        return self.profile and find_config("profile", self.profile).stem

    def load_brief(self) -> TaskBrief:
        """Load the task, with the robot that the parameters or the profile put in its place."""
        profile = self.load_profile()
        task, robot = self.task or profile.scene.task, self.robot or profile.scene.robot
        brief = load_brief(task or _USUAL_TASK, robot)
        driven = {"robot": _as_driven(brief.robot, profile)}
        simulated = brief.simulated and brief.simulated.model_copy(update=driven)
        return brief.model_copy(update=driven | {"simulated": simulated})

    def load_task(self) -> TaskDescription:
        """Load the whole task, and refuse one that has no scene."""
        brief = self.load_brief()
        if brief.simulated is None:
            raise ConfigError(f"{brief.name}: it describes no scene, so only a real arm can do it.")
        return brief.simulated

    def per_arm(self, argument: str, text: str, shared: bool = False) -> dict[str, str]:
        """Split a launch argument into one value for each arm: left first, with commas between.

        Args:
            shared: Whether a single value may serve every arm. An empty text always does.
        """
        robot = self.load_brief().robot
        led = [owner(gello.robot_path) for gello in self.load_profile().gellos()]
        arms = [arm for arm in dict.fromkeys([*led, *SIDES, *robot.arms]) if arm in robot.arms]
        values = [value.strip() for value in text.split(",")] if len(arms) > 1 else [text]
        if len(values) == 1 and (shared or not text):
            return dict.fromkeys(arms, text)
        if len(values) != len(arms):
            raise ConfigError(
                f"{argument}:={text} has {len(values)} value(s), and {robot.name} has the arms "
                f"{' and '.join(arms)}. Give one for each in that order, with a comma between, "
                "and leave a place empty for an arm that needs none."
            )
        return dict(zip(arms, values, strict=True))


def _as_driven(robot: RobotDescription, profile: Profile) -> RobotDescription:
    """Mark a mobile base as teleporting, if the profile drives it so.

    Teleporting is the simulation's doing, so it is part of the scene that a take stores.
    """
    settings = profile.locomotion.settings
    name = owner(settings.prim_path)
    if settings.drive_mode != "teleport" or name not in robot.arms or robot.arms[name].gripper:
        return robot
    base = robot.arms[name].model_copy(update={"teleport": True})
    return robot.model_copy(update={"arms": robot.arms | {name: base}})
