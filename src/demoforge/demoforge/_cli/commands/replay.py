"""`demoforge take replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli.options import Assets, Json, path_option
from demoforge._cli.output import print_json, print_warnings
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge._workflows.check_replay import ReplayCheck
    from demoforge_formats.isaac_episodes.pose_replay import PoseReplay
    from demoforge_sim.replay.take import Replay


def replay(
    take: Annotated[
        str,
        typer.Argument(
            metavar="TAKE",
            help="A take's folder, 'latest', a name in the latest dataset, or a file of episodes.",
        ),
    ],
    cameras: Annotated[
        list[str] | None, typer.Argument(metavar="CAM", help="For --render. By default, all.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Compare the replay with the record. The default.")
    ] = False,
    viewer: Annotated[bool, typer.Option("--viewer", help="Play it in MuJoCo's window.")] = False,
    render: Annotated[bool, typer.Option("--render", help="Write frames as PNG files.")] = False,
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Render every Nth frame.")] = 1,
    out: Annotated[
        Path | None, path_option(metavar="DIR", help="For the frames. By default, ./TAKE-frames.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace earlier frames at --out. Other files stay.")
    ] = False,
    task: Annotated[
        str | None, typer.Option(metavar="T", help="Set its poses on this task's scene, by name.")
    ] = None,
    robot: Annotated[
        str | None, typer.Option(metavar="R", help="In place of that task's own robot.")
    ] = None,
    episode: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Which of a file's episodes. By default, 0."),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Refuse a name that the scene lacks.")
    ] = False,
    assets: Assets = None,
    json: Json = False,
) -> None:
    """Check, show or render a take, in the scene that it stores."""
    if [check, viewer, render].count(True) > 1:
        raise typer.BadParameter("give one of --check, --viewer and --render.")
    if (cameras or out) and not render:
        raise typer.BadParameter("cameras and --out go with --render.")
    if viewer and json:
        raise typer.BadParameter("--viewer reports nothing, so it does not go with --json.")
    from demoforge._cli.pose_replay import print_binding
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows.check_replay import RecordedTake
    from demoforge._workflows.progress import ProgressReporter
    from demoforge._workflows.replay_frames import write_frames
    from demoforge_formats.isaac_episodes.joint_states import holds_only_joints
    from demoforge_formats.isaac_episodes.posed_take import holds_only_poses
    from demoforge_formats.isaac_episodes.recorded_poses import (
        RecordedPoses,
        bind,
        is_episodes_file,
    )

    def play(player: "Replay | PoseReplay", name: str) -> None:
        if viewer:
            player.show()
        else:
            folder = out or Path(f"{name}-frames")
            with running_workflow() as progress:
                chosen, reporter = cameras or player.cameras, ProgressReporter(progress)
                files = write_frames(player, chosen, every, folder, force, reporter)
            if json:
                print_json({"take": name, "path": folder, "files": files})
            else:
                print(f"{files} image(s) are in {plain(folder)}")

    def by_name(poses: RecordedPoses) -> None:
        player, warnings = bind(poses, task, robot, strict)
        print_warnings(warnings)
        if viewer or render:
            play(player, poses.name)
        else:
            print_binding(poses, player, json)

    if is_episodes_file(path := expand_home(take)):
        by_name(RecordedPoses.of_episode(path, episode or 0))
        return
    if episode is not None:
        raise typer.BadParameter(f"--episode is for a file of episodes, and {take} is not one.")
    recorded = RecordedTake.open(take, assets or ())
    if (task or robot or viewer or render) and holds_only_joints(recorded.take):
        by_name(RecordedPoses.of_joints(recorded.take, task, robot))
        return
    if task or robot or holds_only_poses(recorded.take):
        by_name(RecordedPoses.of_take(recorded.take, recorded.assets))
        return
    if strict:
        raise typer.BadParameter("--strict is for a replay by name. Give --task too.")
    player = recorded.player()
    if viewer or render:
        play(player, recorded.folder.name)
        return
    result = recorded.check(player)
    if json:
        print_json(vars(result))
    else:
        _print_check(player, result)
    if not result.valid:
        raise DemoforgeError("the replay does not match the record.")


def _print_check(player: "Replay", result: "ReplayCheck") -> None:
    model = player.scene.model
    sizes = f"nq {model.nq} nv {model.nv} nu {model.nu} | assets {len(player.scene.files)}"
    print(f"{plain(result.take)}: {sizes}")
    print(f"object pose reconstruction error: max {result.object_error_mm:.2f} mm")
    if result.tcp_error_mm is not None:
        print(f"tool pose reconstruction error: max {result.tcp_error_mm:.2f} mm")
    if result.physics_error is not None:
        physics = f"qpos differs by at most {result.physics_error:.3g}"
        print(f"physics stepped again from the servo inputs: {physics}")
    if result.command_error_rad is not None:
        command = f"command differs by at most {result.command_error_rad:.3g} rad"
        print(f"controller run again from the bag: {command}")
    if result.controller_skipped:
        print(f"skipped the controller: {result.controller_skipped}")
