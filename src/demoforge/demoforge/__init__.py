"""Every public name. Importing it registers the Gymnasium environments.

docs/python.md lists the members of each that are supported. The others are private, as is every
`demoforge_*` package.
"""

from demoforge._dataset import Dataset
from demoforge._exports import load_action_definition
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.action import ActionDefinition, ArmValues
from demoforge_core.task import TaskDescription, load_task
from demoforge_data.checks import Validation
from demoforge_data.take.contents import Take
from demoforge_learn.env.gym import TaskEnv
from demoforge_learn.policies.base import Policy
from demoforge_sim.synthetic.capture import Capture
from demoforge_sim.synthetic.randomisers import Randomiser
from demoforge_sim.synthetic.stage import Stage

__all__ = [
    "ActionDefinition",
    "ArmValues",
    "Capture",
    "Dataset",
    "DemoforgeError",
    "Policy",
    "Randomiser",
    "Stage",
    "Take",
    "TaskDescription",
    "TaskEnv",
    "Validation",
    "load_action_definition",
    "load_task",
]
