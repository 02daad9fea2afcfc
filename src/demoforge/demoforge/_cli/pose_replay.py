"""Prints which recorded names `take replay` has bound to a scene."""

from demoforge._cli.output import print_json, print_table
from demoforge_core.text import plain
from demoforge_formats.isaac_episodes.pose_replay import PoseReplay
from demoforge_formats.isaac_episodes.recorded_poses import RecordedPoses


def print_binding(poses: RecordedPoses, player: PoseReplay, json: bool) -> None:
    if json:
        names = {key: getattr(player, key) for key in ("missing", "ambiguous", "unrecorded")}
        print_json({"take": poses.name, "frames": len(poses.t), "bound": player.bound} | names)
        return
    unbound = dict.fromkeys(player.missing, "(missing)")
    unbound |= dict.fromkeys(player.ambiguous, "(ambiguous)")
    print_table(("recorded", "in the scene"), (player.bound | unbound).items())
    counts = f"{len(player.bound)} name(s) bound, {len(player.missing)} missing"
    print(f"{plain(poses.name)}: {len(poses.t)} frames, {counts}")
