"""`demoforge take replay`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli.options import Assets, Json, path_option
from demoforge._cli.output import plain, print_json, progress_bar
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError

if TYPE_CHECKING:
    from demoforge_data.take.contents import Take
    from demoforge_formats.reference_rig.replay import RigReplay
    from demoforge_sim.replay.poses import PoseReplay
    from demoforge_sim.replay.take import Replay

_TOLERANCE_MM = 0.001
_TOLERANCE_RAD = 1e-6
# The reference rig's own tool allows this much.
_RIG_TOLERANCE_MM = 10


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
        bool, typer.Option("--force", help="Write into an --out that is not empty.")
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
    if check + viewer + render > 1:
        raise typer.BadParameter("give one of --check, --viewer and --render.")
    if (cameras or out) and not render:
        raise typer.BadParameter("cameras and --out go with --render.")
    if viewer and json:
        raise typer.BadParameter("--viewer reports nothing, so it does not go with --json.")
    from demoforge._cli.pose_replay import Poses, bind, is_episodes_file, print_binding
    from demoforge._workflows.inputs import asset_folders
    from demoforge_data.dataset.asset_search import AssetSearch
    from demoforge_data.dataset.catalog import find_take
    from demoforge_data.dataset.reader import Dataset
    from demoforge_data.files.confinement import confined
    from demoforge_data.take.contents import VECTORS
    from demoforge_data.take.vectors import read_vectors
    from demoforge_formats.isaac_episodes.posed_take import holds_only_poses
    from demoforge_formats.reference_rig.replay import RigReplay, is_from_the_rig
    from demoforge_record.bags.folders import BagFolders
    from demoforge_sim.replay.take import Replay

    def play(player: "Replay | PoseReplay", name: str) -> None:
        if viewer:
            player.show()
        else:
            folder = out or Path(f"{name}-frames")
            files = _render(player, cameras or player.cameras, every, folder, force)
            if json:
                print_json({"take": name, "path": folder, "files": files})
            else:
                print(f"{files} image(s) are in {plain(folder)}")

    def by_name(poses: Poses) -> None:
        player = bind(poses, task, robot, strict)
        if viewer or render:
            play(player, poses.name)
        else:
            print_binding(poses, player, json)

    if is_episodes_file(path := expand_home(take)):
        by_name(Poses.of_episode(path, episode or 0))
        return
    if episode is not None:
        raise typer.BadParameter(f"--episode is for a file of episodes, and {take} is not one.")
    folder = find_take(take).resolve()
    dataset, recorded = Dataset(folder), read_vectors(confined(folder, VECTORS))
    search = AssetSearch(dataset.path, asset_folders(assets or ()))
    if task or robot or holds_only_poses(recorded):
        by_name(Poses.of_take(recorded, search))
        return
    if strict:
        raise typer.BadParameter("--strict is for a replay by name. Give --task too.")
    player = (RigReplay if is_from_the_rig(recorded) else Replay)(recorded, search)
    if viewer or render:
        play(player, folder.name)
    elif isinstance(player, RigReplay):
        _check_rig(player, recorded, json)
    else:
        bags = [bag for bag in BagFolders(dataset.path).finished() if bag.name == folder.name]
        _check(player, recorded, next(iter(bags), None), json)


def _render(
    player: "Replay | PoseReplay", cameras: list[str], every: int, out: Path, force: bool
) -> int:
    """How many images it wrote."""
    if out.exists() and not force and (not out.is_dir() or any(out.iterdir())):
        raise DemoforgeError(f"{out} exists. Name a new folder, or write into it with --force.")
    frames = player.frames(every)
    with progress_bar() as bar:
        images = player.render(cameras, frames, out)
        return len(list(bar.track(images, len(frames) * len(cameras), description="rendering")))


def _check(player: "Replay", take: "Take", bag: Path | None, json: bool) -> None:
    from demoforge_record.playback.controller_check import ControllerVersionError, command_error

    poses = player.pose_errors()
    object_mm, tcp_mm, physics = poses.objects * 1000, poses.tcp * 1000, player.physics_error()
    controlled = [arm for arm, meta in take.meta.arms.items() if meta.controller]
    command, skipped = None, None
    if bag and controlled:
        try:
            command = max(command_error(bag, take, arm) for arm in controlled)
        except ControllerVersionError as error:
            skipped = str(error)
    poses_match = object_mm <= _TOLERANCE_MM and tcp_mm <= _TOLERANCE_MM
    # Not the physics, which differ between versions of MuJoCo and kinds of processor.
    valid = poses_match and (command or 0) <= _TOLERANCE_RAD
    if json:
        errors = {
            "object_error_mm": object_mm,
            "tcp_error_mm": tcp_mm,
            "command_error_rad": command,
            "controller_skipped": skipped,
        }
        print_json(
            {"take": take.meta.take_name, "valid": valid, **errors, "physics_error": physics}
        )
    else:
        _print_objects(player, take, object_mm)
        print(f"tool pose reconstruction error: max {tcp_mm:.2f} mm")
        print(f"physics stepped again from the servo inputs: qpos differs by at most {physics:.3g}")
        if command is not None:
            print(
                f"controller run again from the bag: command differs by at most {command:.3g} rad"
            )
        if skipped:
            print(f"skipped the controller: {skipped}")
    if not valid:
        raise DemoforgeError("the replay does not match the record.")


def _check_rig(player: "RigReplay", take: "Take", json: bool) -> None:
    object_mm = player.object_error() * 1000
    if not math.isfinite(object_mm):
        raise DemoforgeError(f"{take.meta.take_name} has a state or a pose that is not finite.")
    valid = object_mm <= _RIG_TOLERANCE_MM
    if json:
        unknown = dict.fromkeys(("tcp_error_mm", "command_error_rad", "physics_error"))
        print_json(
            {"take": take.meta.take_name, "valid": valid, "object_error_mm": object_mm} | unknown
        )
    else:
        _print_objects(player, take, object_mm)
    if not valid:
        raise DemoforgeError("the replay does not match the record.")


def _print_objects(player: "Replay", take: "Take", object_mm: float) -> None:
    model = player.scene.model
    sizes = f"nq {model.nq} nv {model.nv} nu {model.nu} | assets {len(player.scene.files)}"
    print(f"{plain(take.meta.take_name)}: {sizes}")
    print(f"object pose reconstruction error: max {object_mm:.2f} mm")
