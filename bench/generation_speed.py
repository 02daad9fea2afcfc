"""What an attempt costs: against bare stepping, against the last release, and in memory."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import mujoco
import numpy as np

from demoforge_core.streams.action import RATE_HZ
from demoforge_data.dataset.attempts import read_attempts
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.vectors.writer import vectors_content
from demoforge_generate.run.attempt import AttemptRunner
from demoforge_generate.run.dataset import GenerationGoal, generate
from demoforge_generate.run.request import GenerationRequest, prepare
from demoforge_sim.physics.simulation import Simulation

RELEASE = os.environ.get("BENCH_RELEASE", "4059273")
# By then every worker has compiled its scene.
WARM_UP = 10
ROUNDS = 3

_OURS = "from demoforge._cli.main import app; app()"
_RELEASED = "from demoforge_cli.main import main; main()"
# The peak is read by the process itself: the figure that a parent gets includes the parent's.
_GENERATE = """
import re, sys
from demoforge._cli.main import app
app(["dataset", "generate", *sys.argv[1:]], standalone_mode=False)
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024)
"""


def cpu_s():
    """Of this process, and of its children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def job_of(sources, algo=None):
    request = GenerationRequest(layout="wide", algo=algo, keep_failed=True)
    return prepare(DatasetReader(sources), request).job


def over_bare_stepping(sources, out, attempts):
    """Attempts and bare stepping take turns, so both meet one machine. Writing takes counts."""
    job, count = job_of(sources), WARM_UP + attempts
    simulation = Simulation(job.recipe.task, job.recipe.scene)
    times_s, began_s = [], None

    def after(done, _):
        nonlocal began_s
        if done:
            ours_s = time.process_time() - began_s
            (path,) = out.glob(f"**/takes/take_{done:02d}_*")
            times_s.append(
                (ours_s, bare_stepping_s(simulation, DatasetReader(path).read(path.name)))
            )
        began_s = time.process_time()

    generate(job, GenerationGoal(count, count, False), DatasetOutput(out), progress=after)
    # A take holds only its attempt's last try.
    once = [each.number for each in read_attempts(out) if each.tries == 1]
    ours, bare = np.mean([times_s[number] for number in once if number >= WARM_UP], axis=0)
    shutil.rmtree(out)
    figure = f"{ours * 1e3:.0f} ms against {bare * 1e3:.0f} ms: {ours / bare:.2f} times"
    yield "CPU for a try against bare mj_step", figure


def bare_stepping_s(simulation, take):
    """Nothing but setting each step's controls and stepping. It leaves out the reset's steps."""
    record, scene = take.sim, take.sim.scene
    simulation.reset(scene.layout, scene.layout_seed, scene.layout_attempt)
    data, model = simulation.data, simulation.model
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


def unpack_release(release):
    """Unpack the release into a new folder, and give the environment in which it is imported."""
    release.mkdir()
    archive = ("git", "-C", Path(__file__).parent.parent, "archive", RELEASE)
    subprocess.run(("tar", "-xC", release), input=subprocess.check_output(archive), check=True)
    packages = os.pathsep.join(str(path) for path in (release / "src").iterdir())
    (release / "share/demoforge_bringup").mkdir(parents=True)
    (release / "config").rename(release / "share/demoforge_bringup/config")
    return os.environ | {"PYTHONPATH": packages, "AMENT_PREFIX_PATH": str(release.resolve())}


def against_release(folder, takes):
    """Both make wide stacks from the release's own sources, in turns, start-up included."""
    release, sources = folder / "release", folder / "released_sources"
    released = unpack_release(release)
    command(_RELEASED, released, "collect", "stack", "--takes", 10, "--no-video", "--out", sources)
    options = ("--episodes", takes, "--layout", "wide", "--workers", 1, "--out", folder / "timed")
    successes, seconds = np.zeros(2), np.zeros(2)
    for seed in range(ROUNDS):
        for number, version in enumerate(((_OURS, os.environ), (_RELEASED, released))):
            began_s = cpu_s()
            told = command(*version, "generate", sources, *options, "--seed", seed, "--json")
            seconds[number] += cpu_s() - began_s
            successes[number] += json.loads(told)["successes"]
            shutil.rmtree(folder / "timed")
    shutil.rmtree(release)
    ours, theirs = 60 * successes / seconds
    figure = f"{ours:.0f} against {theirs:.0f}: {ours / theirs - 1:+.1%}"
    yield f"successes a CPU-minute, against release {RELEASE}", figure


def command(program, environment, *words):
    words = (sys.executable, "-P", "-c", program, "dataset", *map(str, words))
    result = subprocess.run(words, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def size_of_12_s(sources):
    """Nothing in a take is compressed, so an arm that waits gives the size of any other."""
    job, now = job_of(sources), datetime.now().astimezone()
    generator = AttemptRunner(job.recipe, job.pool)
    meta = generator.attempt(job.layout, 0, 0, now).take.meta
    generator.env.reset(job.layout, 0, 0)
    generator.env.run({"arm": np.tile(generator.env.last_action("arm"), (12 * RATE_HZ, 1))})
    take = generator.env.take(meta.take_name, now, generation=meta.generation)
    return len(vectors_content(take))


def two_workers(sources, folder, attempts):
    job, seconds, count = job_of(sources), [], WARM_UP + attempts
    goal = GenerationGoal(count, count, counts_successes=False)
    for workers in (1, 2):
        times = []

        def note(*_, times=times):
            times.append(time.perf_counter())

        generate(job, goal, DatasetOutput(folder / "timed"), workers, progress=note)
        seconds.append(times[-1] - times[WARM_UP])
        shutil.rmtree(folder / "timed")
    one, two = seconds
    yield "two workers", f"{two:.1f} s against {one:.1f} s: {one / two:.2f} times"


def memory(sources, folder, counts):
    peaks = []
    for count in counts:
        options = (
            "--layout",
            "wide",
            "--workers",
            1,
            "--episodes",
            count,
            "--out",
            folder / "timed",
        )
        words = map(str, (sys.executable, "-P", "-c", _GENERATE, sources, *options))
        result = subprocess.run(list(words), capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        peaks.append(float(result.stdout.split()[-1]))
        shutil.rmtree(folder / "timed")
    figure = f"{peaks[0]:.0f} MB and {peaks[1]:.0f} MB: {peaks[1] / peaks[0] - 1:+.1%}"
    yield f"peak memory for {counts[0]:,} and {counts[1]:,} demonstrations", figure
