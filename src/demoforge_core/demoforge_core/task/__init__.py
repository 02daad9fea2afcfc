"""What a task's YAML file says: objects, layouts, cameras, a success rule and a script."""

from demoforge_core.task.brief import TaskBrief, load_brief
from demoforge_core.task.description import TaskDescription, load_task

__all__ = ["TaskBrief", "TaskDescription", "load_brief", "load_task"]
