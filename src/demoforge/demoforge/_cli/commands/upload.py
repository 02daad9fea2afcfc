"""`demoforge dataset upload`."""

import re
from typing import Annotated

import typer

from demoforge._cli.options import Json
from demoforge._cli.output import plain, print_json, remark

_MAX_LISTED = 5


def upload(
    target: Annotated[str, typer.Argument(metavar="hf://OWNER/NAME", help="The repository.")],
    dataset: Annotated[
        str, typer.Argument(metavar="DATASET", help="A dataset, or the path of an export.")
    ] = "latest",
    public: Annotated[bool, typer.Option("--public", help="Let anyone see it.")] = False,
    no_bags: Annotated[bool, typer.Option("--no-bags", help="Leave out the bags.")] = False,
    no_operators: Annotated[
        bool,
        typer.Option("--no-operators", help="Leave out operators' names, and so bags and reports."),
    ] = False,
    licence: Annotated[
        str, typer.Option("--license", metavar="ID", help="For the card, such as cc-by-4.0.")
    ] = "",
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier upload.")] = False,
    json: Json = False,
) -> None:
    """Put a dataset or an export on Hugging Face.

    It is private unless you give --public, and gets a dataset card.
    """
    from demoforge._workflows.sharing.uploading import prepared
    from demoforge_formats.hub import client as hub
    from demoforge_formats.hub.references import hub_repository

    if not re.fullmatch(r"[a-z0-9.+-]*", licence):
        raise typer.BadParameter(f"--license {licence!r} is not an id such as cc-by-4.0 or mit.")
    if "://" in dataset:
        target, dataset = dataset, target
    repo = hub_repository(target)
    hub.check_installed()
    with prepared(dataset, repo, not no_bags, not no_operators, licence) as (parcel, contents):
        try:
            done = hub.push(parcel, repo, contents.lerobot_version, public, force)
        except KeyboardInterrupt:
            remark("Interrupted. The upload is not complete: run it again with --force.")
            raise
    if public and done.private:
        remark("Warning: the repository was private and stays so. Change that in its settings.")
    if done.replaced and (no_bags or no_operators):
        remark("Warning: the repository's history still holds whatever was uploaded before.")
    if json:
        print_json(
            {"repo": repo, "url": done.url, "private": done.private}
            | {"tag": contents.lerobot_version or None}
            | {"written": parcel.files, "skipped": parcel.left_out}
        )
        return
    if parcel.left_out:
        places = list(dict.fromkeys("".join(name.partition("/")[:2]) for name in parcel.left_out))
        listed = ", ".join(places[:_MAX_LISTED] + ["..."] * (len(places) > _MAX_LISTED))
        print(plain(f"Left out {len(parcel.left_out)} file(s): {listed}"))
    tagged = f", tagged {contents.lerobot_version}" * bool(contents.lerobot_version)
    seen = "private" if done.private else "public"
    print(plain(f"Uploaded {len(parcel.files)} file(s) to {done.url} ({seen}{tagged})"))
