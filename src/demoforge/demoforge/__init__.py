"""Every public name. Importing it registers the Gymnasium environments.

docs/python.md lists the members of each that are supported. The others are private, as is every
`demoforge_*` package.

The command lives in this package too, so a name is loaded only when it is first used. To add one,
put it in `_MODULES`, in the imports for type checkers, and on that page.
"""

import importlib as _importlib
import typing as _typing

from demoforge import _environments

_MODULES = {
    "demoforge._dataset": ("Dataset",),
    "demoforge._exports": ("load_action_definition",),
    "demoforge._workflows.annotate": ("AnnotateResult", "annotate"),
    "demoforge._workflows.camera": (
        "BoardResult",
        "CalibrationResult",
        "calibrate_cameras",
        "camera_board",
    ),
    "demoforge._workflows.check_replay": ("ReplayCheck", "check_replay"),
    "demoforge._workflows.collect": ("CollectResult", "collect"),
    "demoforge._workflows.convert": ("ConvertResult", "convert"),
    "demoforge._workflows.download": ("DownloadResult", "download"),
    "demoforge._workflows.draft": ("DraftResult", "draft_task"),
    "demoforge._workflows.evaluate": ("EvaluateResult", "evaluate"),
    "demoforge._workflows.generate": ("AttemptsExhaustedError", "GenerateResult", "generate"),
    "demoforge._workflows.importing": ("ImportResult", "import_dataset"),
    "demoforge._workflows.improve": ("ImproveResult", "improve"),
    "demoforge._workflows.mark": ("MarkResult", "mark"),
    "demoforge._workflows.merge": ("DatasetsDifferError", "MergeResult", "merge"),
    "demoforge._workflows.progress": ("Progress",),
    "demoforge._workflows.prune": ("PruneResult", "prune"),
    "demoforge._workflows.recover": ("RecoverResult", "recover"),
    "demoforge._workflows.render": ("RenderResult", "render"),
    "demoforge._workflows.report": ("ReportResult", "report"),
    "demoforge._workflows.robots": ("RobotEntry", "list_robots"),
    "demoforge._workflows.train": ("TrainResult", "train"),
    "demoforge._workflows.upload": ("UploadResult", "upload"),
    "demoforge._workflows.validate_robot": ("RobotValidation", "validate_robot"),
    "demoforge_core.errors": ("DemoforgeError",),
    "demoforge_core.streams.action": ("ActionDefinition", "ArmValues"),
    "demoforge_core.task": ("TaskDescription", "load_task"),
    "demoforge_core.task.subtasks": ("AlgoParams",),
    "demoforge_data.checks": ("Validation",),
    "demoforge_data.dataset.foreign": ("TakeSource",),
    "demoforge_data.dataset.selection": ("Selection",),
    "demoforge_data.files.durable": ("DiskFullError",),
    "demoforge_data.take.contents": ("Take",),
    "demoforge_formats.base": ("Format", "ReadOptions"),
    "demoforge_formats.exports.base": ("Exporter",),
    "demoforge_formats.imports.steps": ("Steps",),
    "demoforge_generate.algorithms.base": ("Algorithm", "ArmActions", "PlanningError", "Stretch"),
    "demoforge_generate.algorithms.dexmimicgen": ("DexMimicGen",),
    "demoforge_generate.algorithms.mimicgen": ("MimicGen",),
    "demoforge_generate.algorithms.moves": ("bridged_move",),
    "demoforge_generate.algorithms.skill_selector": ("SkillSelector",),
    "demoforge_generate.algorithms.skillgen": ("SkillGen",),
    "demoforge_generate.datastream": ("Datastream",),
    "demoforge_generate.demos.demonstration": ("Demonstration",),
    "demoforge_generate.demos.pool": ("SourcePool",),
    "demoforge_generate.embodiments": ("Embodiment", "Waypoints"),
    "demoforge_generate.planning.base": ("Planner",),
    "demoforge_generate.planning.transit": ("TransitPlanner",),
    "demoforge_learn.env.gym": ("TaskEnv",),
    "demoforge_learn.policies.base": ("Policy",),
    "demoforge_robot.ik.path": ("UnreachableError",),
    "demoforge_sim.calibration.report": ("CalibratedCamera",),
    "demoforge_sim.synthetic.capture": ("Capture",),
    "demoforge_sim.synthetic.randomisers": ("Randomiser",),
    "demoforge_sim.synthetic.stage": ("Stage",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

if _typing.TYPE_CHECKING:
    from demoforge._dataset import Dataset as Dataset
    from demoforge._exports import load_action_definition as load_action_definition
    from demoforge._workflows.annotate import AnnotateResult as AnnotateResult
    from demoforge._workflows.annotate import annotate as annotate
    from demoforge._workflows.camera import BoardResult as BoardResult
    from demoforge._workflows.camera import CalibrationResult as CalibrationResult
    from demoforge._workflows.camera import calibrate_cameras as calibrate_cameras
    from demoforge._workflows.camera import camera_board as camera_board
    from demoforge._workflows.check_replay import ReplayCheck as ReplayCheck
    from demoforge._workflows.check_replay import check_replay as check_replay
    from demoforge._workflows.collect import CollectResult as CollectResult
    from demoforge._workflows.collect import collect as collect
    from demoforge._workflows.convert import ConvertResult as ConvertResult
    from demoforge._workflows.convert import convert as convert
    from demoforge._workflows.download import DownloadResult as DownloadResult
    from demoforge._workflows.download import download as download
    from demoforge._workflows.draft import DraftResult as DraftResult
    from demoforge._workflows.draft import draft_task as draft_task
    from demoforge._workflows.evaluate import EvaluateResult as EvaluateResult
    from demoforge._workflows.evaluate import evaluate as evaluate
    from demoforge._workflows.generate import AttemptsExhaustedError as AttemptsExhaustedError
    from demoforge._workflows.generate import GenerateResult as GenerateResult
    from demoforge._workflows.generate import generate as generate
    from demoforge._workflows.importing import ImportResult as ImportResult
    from demoforge._workflows.importing import import_dataset as import_dataset
    from demoforge._workflows.improve import ImproveResult as ImproveResult
    from demoforge._workflows.improve import improve as improve
    from demoforge._workflows.mark import MarkResult as MarkResult
    from demoforge._workflows.mark import mark as mark
    from demoforge._workflows.merge import DatasetsDifferError as DatasetsDifferError
    from demoforge._workflows.merge import MergeResult as MergeResult
    from demoforge._workflows.merge import merge as merge
    from demoforge._workflows.progress import Progress as Progress
    from demoforge._workflows.prune import PruneResult as PruneResult
    from demoforge._workflows.prune import prune as prune
    from demoforge._workflows.recover import RecoverResult as RecoverResult
    from demoforge._workflows.recover import recover as recover
    from demoforge._workflows.render import RenderResult as RenderResult
    from demoforge._workflows.render import render as render
    from demoforge._workflows.report import ReportResult as ReportResult
    from demoforge._workflows.report import report as report
    from demoforge._workflows.robots import RobotEntry as RobotEntry
    from demoforge._workflows.robots import list_robots as list_robots
    from demoforge._workflows.train import TrainResult as TrainResult
    from demoforge._workflows.train import train as train
    from demoforge._workflows.upload import UploadResult as UploadResult
    from demoforge._workflows.upload import upload as upload
    from demoforge._workflows.validate_robot import RobotValidation as RobotValidation
    from demoforge._workflows.validate_robot import validate_robot as validate_robot
    from demoforge_core.errors import DemoforgeError as DemoforgeError
    from demoforge_core.streams.action import ActionDefinition as ActionDefinition
    from demoforge_core.streams.action import ArmValues as ArmValues
    from demoforge_core.task import TaskDescription as TaskDescription
    from demoforge_core.task import load_task as load_task
    from demoforge_core.task.subtasks import AlgoParams as AlgoParams
    from demoforge_data.checks import Validation as Validation
    from demoforge_data.dataset.foreign import TakeSource as TakeSource
    from demoforge_data.dataset.selection import Selection as Selection
    from demoforge_data.files.durable import DiskFullError as DiskFullError
    from demoforge_data.take.contents import Take as Take
    from demoforge_formats.base import Format as Format
    from demoforge_formats.base import ReadOptions as ReadOptions
    from demoforge_formats.exports.base import Exporter as Exporter
    from demoforge_formats.imports.steps import Steps as Steps
    from demoforge_generate.algorithms.base import Algorithm as Algorithm
    from demoforge_generate.algorithms.base import ArmActions as ArmActions
    from demoforge_generate.algorithms.base import PlanningError as PlanningError
    from demoforge_generate.algorithms.base import Stretch as Stretch
    from demoforge_generate.algorithms.dexmimicgen import DexMimicGen as DexMimicGen
    from demoforge_generate.algorithms.mimicgen import MimicGen as MimicGen
    from demoforge_generate.algorithms.moves import bridged_move as bridged_move
    from demoforge_generate.algorithms.skill_selector import SkillSelector as SkillSelector
    from demoforge_generate.algorithms.skillgen import SkillGen as SkillGen
    from demoforge_generate.datastream import Datastream as Datastream
    from demoforge_generate.demos.demonstration import Demonstration as Demonstration
    from demoforge_generate.demos.pool import SourcePool as SourcePool
    from demoforge_generate.embodiments import Embodiment as Embodiment
    from demoforge_generate.embodiments import Waypoints as Waypoints
    from demoforge_generate.planning.base import Planner as Planner
    from demoforge_generate.planning.transit import TransitPlanner as TransitPlanner
    from demoforge_learn.env.gym import TaskEnv as TaskEnv
    from demoforge_learn.policies.base import Policy as Policy
    from demoforge_robot.ik.path import UnreachableError as UnreachableError
    from demoforge_sim.calibration.report import CalibratedCamera as CalibratedCamera
    from demoforge_sim.synthetic.capture import Capture as Capture
    from demoforge_sim.synthetic.randomisers import Randomiser as Randomiser
    from demoforge_sim.synthetic.stage import Stage as Stage
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'demoforge' has no attribute {name!r}")
        globals()[name] = getattr(_importlib.import_module(_HOMES[name]), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *_HOMES})


_environments.register_with_gymnasium()
