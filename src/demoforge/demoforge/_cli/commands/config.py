"""`demoforge config`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from demoforge._cli.options import Json
from demoforge._cli.output import print_json, print_table
from demoforge_core.text import plain

_Key = Annotated[
    str,
    typer.Argument(metavar="KEY", help="Such as paths.datasets or catalog.teleop.joy.packages."),
]


def overview(context: typer.Context, json: Json = False) -> None:
    if not context.invoked_subcommand:
        show(json)


def show(json: Json = False) -> None:
    """Show the paths in force, and your overrides of the catalog."""
    from demoforge._workflows.settings import in_force
    from demoforge_core.config.user_settings import load_settings, settings_file

    settings = load_settings()
    shown = {"paths": in_force(settings)["paths"], "catalog": settings.catalog}
    if json:
        print_json({"path": settings_file()} | shown)
    else:
        print(f"Settings in {plain(settings_file())}")
        _print_values("", shown)


def get(key: _Key, json: Json = False) -> None:
    """Print a setting, or a group of them."""
    from demoforge._workflows.settings import get_value

    value = get_value(key)
    if json:
        print_json(value)
    elif isinstance(value, dict):
        _print_values(f"{key}.", value)
    else:
        print(_text(value))


def set_(
    key: _Key,
    value: Annotated[
        list[str], typer.Argument(metavar="VALUE", help="A list is several words, or '[a, b]'.")
    ],
) -> None:
    """Change a setting."""
    from demoforge._workflows.settings import get_value, set_value

    set_value(key, value)
    print(f"{key} = {_text(get_value(key))}")


def unset(key: _Key) -> None:
    """Return a setting, or a group of them, to its default."""
    from demoforge._workflows.settings import unset_value

    print(plain(key), "is back at its default." if unset_value(key) else "was not set.")


def catalog(
    domain: Annotated[
        str | None, typer.Argument(metavar="DOMAIN", help="teleop, sdg or data.")
    ] = None,
    json: Json = False,
) -> None:
    """Show the upstream tools, and where each is installed."""
    from demoforge._doctor.catalog import DOMAINS, capabilities

    domains = {name: capabilities(name) for name in ([domain] if domain else DOMAINS)}
    if json:
        print_json(
            {
                name: {key: c.tool.model_dump() | {"found": c.locate()} for key, c in found.items()}
                for name, found in domains.items()
            }
        )
        return
    for name, found in domains.items():
        print(f"{DOMAINS[name]} ({name})")
        rows = [
            (c.name, c.targets(), c.tool.launch_file or "—", c.locate() or "—")
            for c in found.values()
        ]
        print_table(("capability", "upstream targets", "launch file", "found"), rows)
        print()
    print(
        "Every field is overridable: "
        "`demoforge config set catalog.<domain>.<capability>.<field> <value>`"
    )


def _print_values(prefix: str, tree: dict[str, Any]) -> None:
    for key, value in _leaves(prefix, tree):
        print(f"  {plain(key)} = {_text(value)}".rstrip())


def _leaves(prefix: str, tree: dict[str, Any]) -> Iterator[tuple[str, object]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _leaves(f"{prefix}{key}.", value)
        else:
            yield f"{prefix}{key}", value


def _text(value: object) -> str:
    return plain(f"[{', '.join(value)}]" if isinstance(value, list) else value or "")
