"""What the dataset is."""

from demoforge_data.report import tables
from demoforge_data.report.blocks import Facts, Section, Table
from demoforge_data.report.data import ReportData
from demoforge_data.report.wording import size, tally

_MAX_FILES = 8


def overview(report: ReportData) -> Section:
    stats = report.stats
    setup, total = stats.setup, stats.aggregate
    days = sorted({take.started_at[:10] for take in stats.takes})
    files = sorted(total.bytes.items(), key=lambda file: -file[1])[:_MAX_FILES]
    described = {
        "Task": ", ".join(setup.tasks),
        "Instructions": tally(total.instructions),
        "Sources": tally(total.sources),
        "Operators": tally(total.operators),
        "Recorded": " to ".join(dict.fromkeys(days[:1] + days[-1:])),
        "Robot": ", ".join(setup.robots),
        **{f"Joints of {arm}": ", ".join(joints) for arm, joints in setup.joint_names.items()},
        "Unknown units": ", ".join(setup.unknown),
        "Leader": ", ".join(setup.leaders),
        "Control": ", ".join(setup.control_modes),
        "Gripper mode": ", ".join(setup.gripper_modes),
        "Depth": ", ".join(setup.depth),
        "Simulator": ", ".join(f"MuJoCo {version}" for version in setup.mujoco_versions),
        "Files": ", ".join(f"{name} ({size(count)})" for name, count in files),
    }
    rows = [(label, text) for label, text in described.items() if text]
    table = Table(("Setup", "As the takes state it"), rows, text_columns=2, wraps=True)
    return Section("Overview", [Facts(tables.headline(stats)), table])
