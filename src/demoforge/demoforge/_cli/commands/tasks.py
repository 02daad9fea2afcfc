"""`demoforge task list` and `validate`."""

import typer

from demoforge._cli.options import Json, TaskArgument
from demoforge._cli.output import print_findings, print_json, print_table


def list_(json: Json = False) -> None:
    """List the built-in tasks."""
    from demoforge_core.config.installed_files import built_in_configs
    from demoforge_core.task import load_task

    tasks = {path: load_task(path) for path in built_in_configs("task").values()}
    entries = [
        {
            "name": task.name,
            "robot": task.robot.name,
            "layouts": list(task.layouts),
            "instruction": task.instruction,
            "path": path,
        }
        for path, task in tasks.items()
    ]
    if json:
        print_json(entries)
    else:
        rows = ((t.name, t.robot.name, ", ".join(t.layouts), t.instruction) for t in tasks.values())
        print_table(("name", "robot", "layouts", "instruction"), rows)


def validate(
    task: TaskArgument,
    json: Json = False,
) -> None:
    """Try a task: its scene, its layouts, its operator script and its subtasks."""
    from demoforge_generate.run.task_trial import try_task

    trial = try_task(task)
    if json:
        print_json({"task": task, "valid": not trial.errors} | vars(trial))
    else:
        print_findings(trial.passed, trial.warnings, trial.errors)
    raise typer.Exit(bool(trial.errors))
