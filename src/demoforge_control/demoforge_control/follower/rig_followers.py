"""Which follower each arm of a rig has."""

from itertools import combinations

from demoforge_control.follower.config import FollowerConfig, load_follower
from demoforge_core.config.rig import RigConfig
from demoforge_core.errors import ConfigError


class FollowerRigConfig(RigConfig):
    """The parameters of a node that may serve real arms."""

    follower: str = ""
    """A built-in follower or a path, or one for each arm with commas between, left first.
    Empty in simulation."""

    def load_followers(self) -> dict[str, FollowerConfig]:
        """Load each arm's follower. In simulation there are none."""
        if not self.follower:
            return {}
        names = self.per_arm("follower", self.follower, shared=True)
        if unnamed := [arm for arm, name in names.items() if not name]:
            raise ConfigError(f"follower:={self.follower} names no follower for {unnamed[0]}.")
        followers = {arm: load_follower(name, arm) for arm, name in names.items()}
        for (arm, follower), (other_arm, other) in combinations(followers.items(), 2):
            if shared := _exclusive_use(follower) & _exclusive_use(other):
                raise ConfigError(
                    f"follower:={self.follower} has {arm} and {other_arm} both use {min(shared)}. "
                    "Give each arm's driver its own namespace, and name a follower such as "
                    "ur_pair, or a file for each arm with a comma between."
                )
        return followers


def _exclusive_use(follower: FollowerConfig) -> set[str]:
    """List what no other arm may use. One driver may report two arms under other joint names."""
    joints = f" ({', '.join(follower.joint_names)})" if follower.joint_names else ""
    return {*follower.published(), follower.joint_states + joints}
