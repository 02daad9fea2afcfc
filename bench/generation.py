"""`dataset generate`, from ten scripted takes on each task's narrow layout.

A short run: python -c "from bench.generation import *; print(*measure(20, (10, 30)), sep='\\n')"
"""

import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import mujoco
import numpy as np

from demoforge_core.streams.action import RATE_HZ
from demoforge_core.task import load_task
from demoforge_data.dataset.attempts import read_attempts
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.stats.generation import wilson_interval
from demoforge_data.take.vectors.writer import vectors_content
from demoforge_generate.run.attempt import AttemptRunner
from demoforge_generate.run.dataset import GenerationGoal, generate
from demoforge_generate.run.request import GenerationRequest, prepare
from demoforge_rollout.scripted.collect import collect
from demoforge_rollout.teleoperation import ScriptedRig
from demoforge_sim.physics.simulation import Simulation

LAYOUTS = {"stack": ("narrow", "wide"), "square": ("narrow", "wide")}
LAYOUTS |= dict.fromkeys(("carrot_in_pot", "tray_lift", "handover"), ("wide",))
SOURCES = 10
# By then every worker has compiled its scene.
WARM_UP = 10

# The peak is read by the process itself: the figure that a parent gets includes the parent's.
_GENERATE = """
import re, sys
from demoforge._cli.main import app
app(["dataset", "generate", *sys.argv[1:]], standalone_mode=False)
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024)
"""


def measure(attempts=200, counts=(100, 1000)):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for task, layouts in LAYOUTS.items():
            collect(ScriptedRig(load_task(task)), DatasetOutput(folder / task), SOURCES, "narrow")
            for layout in layouts:
                job = job_of(folder / task, layout)
                yield from rates(job, attempts, folder / f"{task}-{layout}")
        yield "stack, a take of 12 s", f"{size_of_12_s(job_of(folder / 'stack', '')) / 1e6:.2f} MB"
        yield from two_workers(job_of(folder / "stack", "wide"), attempts, folder)
        yield from memory(folder / "stack", counts, folder)


def job_of(sources, layout, algo=None):
    return prepare(
        DatasetReader(sources), GenerationRequest(layout=layout, algo=algo, keep_failed=True)
    ).job


def success_rate(successes, attempts):
    low, high = wilson_interval(successes, attempts)
    return f"{successes} of {attempts}: {successes / attempts:.1%} ({low:.1%} to {high:.1%})"


def rates(job, attempts, out):
    """Failures are written too. Attempts and bare stepping take turns, so both meet one machine."""
    simulation = Simulation(job.recipe.task, job.recipe.scene)
    ours_s, bare_s, began_s = [], [], None

    def after(count, _):
        nonlocal began_s
        if count:
            ours_s.append(time.process_time() - began_s)
            (path,) = out.glob(f"**/takes/take_{count:02d}_*")
            bare_s.append(bare_stepping_s(simulation, DatasetReader(path).read(path.name)))
        began_s = time.process_time()

    generate(
        job,
        GenerationGoal(attempts, attempts, counts_successes=False),
        DatasetOutput(out),
        progress=after,
    )
    what = f"{job.recipe.task.name} {job.layout}"
    successes = sum(not attempt.failure for attempt in read_attempts(out))
    yield f"{what}, success", success_rate(successes, attempts)
    # The first attempt also sets the worker up.
    ours, bare = np.mean(ours_s[1:]), np.mean(bare_s[1:])
    figure = f"{ours * 1e3:.0f} ms against {bare * 1e3:.0f} ms: {ours / bare:.2f} times"
    yield f"{what}, CPU for an attempt against bare mj_step", figure
    yield f"{what}, successes a CPU-minute", f"{60 * successes / attempts / ours:.0f}"


def bare_stepping_s(simulation, take):
    """Nothing but setting each step's controls and stepping. It leaves out the reset's steps."""
    record, data, model = take.sim, simulation.data, simulation.model
    first = (record.state.qpos[0], record.state.qvel[0], record.state.ctrl[0])
    simulation.restore(*first, record.initial_integration, record.initial_servo)
    arms, controls = [(a, take.arms[name].servo_inputs) for name, a in simulation.arms.items()], []
    for row, ticks in enumerate(arms[0][1].duration_ticks.astype(int)):
        for arm, inputs in arms:
            arm.aim(inputs.position[row], inputs.gripper[row], ticks)
        for _ in range(ticks):
            controls.append(data.ctrl.copy())
            for arm, _ in arms:
                arm.servo.tick()
    ctrl, step = data.ctrl, mujoco.mj_step
    began_s = time.process_time()
    for values in controls:
        ctrl[:] = values
        step(model, data)
    elapsed_s = time.process_time() - began_s
    assert np.array_equal(data.qpos, record.state.qpos[-1])
    return elapsed_s


def size_of_12_s(job):
    """Nothing in a take is compressed, so an arm that waits gives the size of any other."""
    generator, now = AttemptRunner(job.recipe, job.pool), datetime.now().astimezone()
    meta = generator.attempt(job.layout, 0, 0, now).take.meta
    generator.env.reset(job.layout, 0, 0)
    generator.env.run({"arm": np.tile(generator.env.last_action("arm"), (12 * RATE_HZ, 1))})
    take = generator.env.take(meta.take_name, now, generation=meta.generation)
    return len(vectors_content(take))


def two_workers(job, attempts, folder):
    seconds, count = [], WARM_UP + attempts
    goal = GenerationGoal(count, count, counts_successes=False)
    for workers in (1, 2):
        times = []

        def note(*_, times=times):
            times.append(time.perf_counter())

        generate(job, goal, DatasetOutput(folder / f"workers-{workers}"), workers, progress=note)
        seconds.append(times[-1] - times[WARM_UP])
    one, two = seconds
    yield "stack wide, two workers", f"{two:.1f} s against {one:.1f} s: {one / two:.2f} times"


def memory(sources, counts, folder):
    peaks = []
    for count in counts:
        options = ("--layout", "wide", "--workers", 1, "--episodes", count)
        command = (sys.executable, "-P", "-c", _GENERATE, sources, *options)
        words = [*map(str, command), "--out", str(folder / f"memory-{count}")]
        result = subprocess.run(words, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        peaks.append(float(result.stdout.split()[-1]))
    figure = f"{peaks[0]:.0f} MB and {peaks[1]:.0f} MB: {peaks[1] / peaks[0] - 1:+.1%}"
    yield f"peak memory for {counts[0]:,} and {counts[1]:,} demonstrations", figure
