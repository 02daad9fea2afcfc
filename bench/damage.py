"""The damage campaign: what `dataset validate` catches without checksums, and its false issues.

Each setting is a task and a robot. Its clean takes are scripted, generated, failed rollouts of a
wandering policy, and stand-ins for real ones. Each damage is done to one take among its peers.
"""

import shutil
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

import demoforge
from damage import Damage
from damage_kinds import KINDS, NoEffectError, RandomDamage
from demoforge_data.checks import validate
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.writer import save_take
from real_takes import RealRig, RealTake

SETTINGS = (
    ("handover", "", "mobile_ur5e_pair", False),
    ("tray_lift", "", "floating_pair", False),
    ("carrot_in_pot", "", "", True),
    ("stack", "franka", "franka", True),
    ("stack", "floating", "floating", True),
    ("mug_cleanup", "", "", False),
    ("threading", "", "", True),
    ("stack_in_bin", "", "", False),
    ("square", "", "", False),
    ("stack", "ur5e", "mobile_ur5e", False),
)
"""The task, the script's robot, the policy's, and whether it is filmed. The slowest come first."""
SCRIPTED, GENERATED, ROLLOUTS, RIGS, TAKES_A_RIG = 3, 16, 6, 20, 5
VIDEO_TRIALS = 2
_DRAWS = 5


@dataclass
class Results:
    clean: Counter = field(default_factory=Counter)
    false: list = field(default_factory=list)
    trials: dict = field(default_factory=lambda: defaultdict(list))
    """By kind and origin: the issues of each trial."""


def measure(settings=SETTINGS, workers=2):
    total = Results()
    with ProcessPoolExecutor(workers) as pool:
        for results in pool.map(run_setting, range(len(settings)), settings):
            total.clean += results.clean
            total.false += results.false
            for key, trials in results.trials.items():
                total.trials[key] += trials
    yield from summary(total)


def summary(total):
    origins = ", ".join(f"{count} {origin}" for origin, count in total.clean.items())
    yield f"false issues in {total.clean.total():,} clean takes ({origins})", len(total.false)
    yield from (("a false issue", text) for text in total.false)
    yield f"all {len(KINDS)} kinds", _shares(total, KINDS, ("simulated", "real"))
    for origin in ("simulated", "real"):
        yield f"all kinds, {origin}", _shares(total, KINDS, [origin])
    for kind in KINDS:
        yield kind, _shares(total, [kind], ("simulated", "real"))


def _shares(total, kinds, origins):
    trials = [(kind, each) for kind in kinds for o in origins for each in total.trials[kind, o]]
    caught = [(KINDS[kind].names, issues) for kind, issues in trials if issues]
    named = sum(any({i.cause, i.check} & set(names) for i in issues) for names, issues in caught)
    once = sum(len(issues) == 1 for _, issues in caught)
    share = f"{len(caught)} of {len(trials)} caught ({len(caught) / max(len(trials), 1):.1%})"
    return f"{share}; {named} with the cause named, {once} as one issue"


def run_setting(seed, setting):
    with tempfile.TemporaryDirectory() as name:
        return campaign(Path(name), simulate(Path(name), seed, *setting), seed)


def simulate(folder, seed, task, robot, policy_robot, is_filmed):
    """Make the simulated datasets of one setting, by origin."""
    shared = {"robot": robot, "seed": seed}
    paths = {origin: folder / origin for origin in ("scripted", "generated", "rollouts")}
    demoforge.collect(
        task, SCRIPTED, video=is_filmed, video_size="128x72", out=paths["scripted"], **shared
    )
    demoforge.generate(paths["scripted"], GENERATED, seed=seed, workers=1, out=paths["generated"])
    options = {"max_seconds": 6, "workers": 1, "out": paths["rollouts"], "task": task}
    demoforge.evaluate(f"{__file__}:wander", ROLLOUTS, robot=policy_robot, seed=seed, **options)
    return {origin: DatasetReader(path) for origin, path in paths.items()}


def wander(observation, rng=np.random.default_rng(0)):  # noqa: B008 (one stream for all steps)
    """A policy that drifts, jerks, and runs into things."""
    state = observation["observation.state"]
    return state + np.cumsum(rng.normal(0, 0.03, (10, len(state))), axis=0)


def campaign(folder, simulated, seed):
    rng, results = np.random.default_rng(seed), Results()
    scripted, generated = simulated["scripted"], simulated["generated"]
    is_filmed = bool(scripted.meta(scripted.take_names()[0]).cameras)
    sources = [each.read(name) for each in (scripted, generated) for name in each.take_names()]
    real = []
    for number in range(RIGS):
        chosen = [sources[n] for n in rng.choice(len(sources), TAKES_A_RIG, replace=False)]
        real.append(stand_ins(folder / f"real{number}", chosen, rng))
    filmed = [stand_ins(folder / "filmed", sources[:SCRIPTED], rng, scripted)] if is_filmed else []
    for origin, dataset in (*simulated.items(), *(("stand-in real", d) for d in real + filmed)):
        for number in range(len(dataset.take_names())):
            Damage(dataset, number).forget_checksums()
        validation = validate(dataset)
        results.clean[origin] += validation.counts["takes"]
        results.false += [f"{origin}, {sources[0].meta.task}: {i}" for i in validation.issues]
    for name, kind in KINDS.items():
        if kind.needs == "video":
            trials = [("simulated", scripted), ("real", *filmed)] * VIDEO_TRIALS if filmed else []
        else:
            trials = [("simulated", generated if is_filmed or rng.random() < 0.8 else scripted)]
            trials += [] if kind.needs else [("real", real[rng.integers(RIGS)])]
        for origin, dataset in trials:
            if found := trial(folder / "trial", dataset, kind, rng):
                results.trials[name, origin].append(found[0])
                results.false += [f"{origin}, beside {name}: {issue}" for issue in found[1]]
    return results


def stand_ins(path, sources, rng, videos=None):
    """Make a dataset of one random rig. `videos` is the dataset that has the sources' videos."""
    rig = RealRig.random(rng)
    with DatasetOwner(path, sources[0].meta.task, "teleop") as owner:
        for number, source in enumerate(sources, 1):
            real = RealTake(source, rig, rng)
            film = partial(real.film, videos) if videos else None
            save_take(owner.dataset, real.take(f"take_{number:02d}"), film)
    return owner.dataset


def trial(path, clean, kind, rng):
    """Damage a copy of one take, and give its issues and its peers'. None if no draw had effect."""
    for _ in range(_DRAWS):
        shutil.rmtree(path, ignore_errors=True)
        names = rng.permutation(clean.take_names())[:4].tolist()
        for name in names:
            shutil.copytree(clean.take_folder(name), path / "takes" / name)
        dataset = DatasetReader(path)
        damage = RandomDamage(dataset, rng.integers(len(names)), rng)
        try:
            kind.apply(damage)
        except NoEffectError:
            continue
        # The copy has neither metadata nor assets.
        issues = [i for i in validate(dataset).issues if i.take and i.check != "assets"]
        its = [issue for issue in issues if issue.take == damage.name]
        return its, [issue for issue in issues if issue not in its]
    return None
