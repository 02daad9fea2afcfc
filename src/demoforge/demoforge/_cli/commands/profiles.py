"""`demoforge profile list`, `validate`, `tune` and `save`."""

from pathlib import Path
from typing import Annotated

import typer

from demoforge._cli.options import Json, Namespace, Robot, path_option
from demoforge._cli.output import print_json, print_table
from demoforge._workflows.running_rig import save_profile, tune_profile
from demoforge_core.text import plain


def list_(json: Json = False) -> None:
    """List the built-in profiles."""
    from demoforge_core.config.installed_files import built_in_configs
    from demoforge_core.profile import load_profile

    entries = []
    for name, path in built_in_configs("profile").items():
        profile = load_profile(path)
        scene, about = dict(profile.scene), profile.description
        entries.append({"name": name, **scene, "description": about, "path": path})
    if json:
        print_json(entries)
    else:
        keys = ("name", "robot", "description")
        print_table(keys, ([str(entry[key]) for key in keys] for entry in entries))


def validate(
    profile: Annotated[
        str, typer.Argument(metavar="PROFILE", help="A built-in profile's name, or a path.")
    ],
    task: Annotated[str, typer.Option(metavar="T", help="A task in place of the profile's.")] = "",
    robot: Robot = "",
    json: Json = False,
) -> None:
    """Check a profile against its scene. Any error exits 1."""
    from demoforge_core.config.rig import RigConfig
    from demoforge_rollout.profile_check import check_profile

    found = check_profile(RigConfig(profile=profile or ".", task=task, robot=robot))
    if json:
        print_json({"profile": profile, "valid": not found.errors} | vars(found))
    else:
        for mark, lines in (("warning", found.warnings), ("error", found.errors)):
            for line in lines:
                print(f"{mark}: {plain(line)}")
        print(f"{len(found.errors)} error(s), {len(found.warnings)} warning(s)")
    raise typer.Exit(bool(found.errors))


def tune(
    values: Annotated[
        list[str], typer.Argument(metavar="KEY=VALUE", help="Such as ik.right.settings.gain=8")
    ],
    namespace: Namespace = None,
) -> None:
    """Change values of the running profile: all of them, or none."""
    if malformed := [value for value in values if "=" not in value]:
        raise typer.BadParameter(f"{malformed[0]!r} is not of the form KEY=VALUE.")
    pairs = [value.partition("=") for value in values]
    changes = {key.removesuffix(":"): text for key, _, text in pairs}
    tune_profile(changes, namespace)
    print(f"Changed {len(changes)} value(s). `profile save` keeps them.")


def save(
    out: Annotated[
        Path | None, path_option(metavar="FILE", help="By default, the profile's own file.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file.")] = False,
    namespace: Namespace = None,
) -> None:
    """Save the running profile, as it has been tuned."""
    print(plain(save_profile(out, force, namespace)))
