"""The process that stays behind with a run. It owns the dataset, and records how the run ended."""

import os
import pickle
import platform
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from datetime import datetime
from importlib import metadata
from pathlib import Path

from demoforge._runs.job import BackgroundJob
from demoforge._runs.process import Process
from demoforge._runs.record import STOP_REQUEST, Run, Status
from demoforge._runs.stopping import end_group, note_stop
from demoforge_core import __version__
from demoforge_core.errors import DemoforgeError

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_LIBRARIES = ("mujoco", "numpy", "torch")


class _Keeper:
    def __init__(self, job: BackgroundJob, folder: Path) -> None:
        self._job, self._folder = job, folder
        self._process: Process | None = None
        # A handler also undoes the SIGINT that a shell's `&` ignores, which children would inherit.
        for number in _SIGNALS:
            signal.signal(number, self._on_signal)

    def keep(self, starter: int) -> None:
        """Run the job to its end. Close the descriptor `starter` once the run has a record."""
        job, dataset, run = self._job, None, None
        try:
            with ExitStack() as stack:
                if job.dataset:
                    from demoforge._runs.dataset import run_dataset

                    dataset = stack.enter_context(run_dataset(job.dataset, self._folder.name))
                try:
                    child = self._spawn(job.command)
                    self._process = Process.of(child.pid)
                    run = self._record(self._process)
                except DemoforgeError:
                    if self._process:
                        end_group(self._process, ())
                    if dataset:
                        dataset.withdraw()
                    raise
                os.close(starter)
                status, exit_status, ended_well = self._see_through(child, self._process)
                if dataset:
                    dataset.close(status, ended_well)
                    if job.ready and not os.path.lexists(job.ready):
                        dataset.withdraw()
        except DemoforgeError as error:
            if not run:
                raise
            print(f"Error: {error}")
            status, exit_status = "failed", 1
        end = {"status": status, "exit_status": exit_status, "ended": datetime.now().astimezone()}
        run.model_copy(update=end).write(self._folder)

    def _see_through(
        self, child: "subprocess.Popen[bytes]", process: Process
    ) -> tuple[Status, int, bool]:
        """Wait for the job's commands. Return the status, exit status and whether it ended well."""
        exit_status, afterwards = self._wait(child, process), self._job.afterwards
        stopped = (self._folder / STOP_REQUEST).exists()
        # `ros2 bag record` exits with the signal's number, and a shell with 128 more.
        interrupted = stopped and abs(exit_status) % 128 == signal.SIGINT
        ended_well = exit_status == 0 or interrupted
        if ended_well and afterwards and (failure := self._spawn(afterwards).wait()):
            return "failed", failure, ended_well
        if stopped:
            return "stopped", exit_status, ended_well
        return "failed" if exit_status else "succeeded", exit_status, ended_well

    def _spawn(self, command: tuple[str, ...]) -> "subprocess.Popen[bytes]":
        ours = {"DEMOFORGE_RUN_ID": self._folder.name, "DEMOFORGE_RUN_DIR": str(self._folder)}
        environment = {"PYTHONUNBUFFERED": "1", **os.environ, **self._job.environment, **ours}
        try:
            return subprocess.Popen(
                command,
                cwd=self._job.cwd,
                env=environment,
                stdin=subprocess.DEVNULL,
                process_group=0,
            )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise DemoforgeError(f"cannot start {command[0]}: {reason}.") from None

    def _wait(self, child: "subprocess.Popen[bytes]", process: Process) -> int:
        # Until the child is reaped, no one else can get its id, which is also its group's.
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        # What it leaves behind has had its signal already if the run is being stopped.
        number = signal.SIGCONT if (self._folder / STOP_REQUEST).exists() else signal.SIGTERM
        end_group(process, [(number, self._job.patience_s)])
        return child.wait()

    def _record(self, process: Process) -> Run:
        job = self._job
        run = Run(
            id=self._folder.name,
            name=job.name,
            kind=job.kind,
            backend=job.backend,
            created=datetime.now().astimezone(),
            command=job.command,
            cwd=str(job.cwd),
            dataset=str(job.dataset.path) if job.dataset else None,
            versions=_versions(),
            patience_s=job.patience_s,
            process=process,
            keeper=Process.of(os.getpid()),
        )
        run.write(self._folder)
        return run

    def _on_signal(self, *_: object) -> None:
        if self._process:
            note_stop(self._folder)
            self._process.signal_group(signal.SIGINT)


def _versions() -> dict[str, str]:
    versions = {"demoforge": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    if distribution := os.environ.get("ROS_DISTRO"):
        versions["ros"] = distribution
    return versions


def _main() -> None:
    """Keep a run in a forked process, so that the starter has no child left over."""
    job, folder = pickle.load(sys.stdin.buffer)
    started, starter = os.pipe()
    if os.fork():
        os.close(starter)
        os.read(started, 1)
        os._exit(0)
    os.close(started)
    try:
        _Keeper(job, folder).keep(starter)
    except DemoforgeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _main()
