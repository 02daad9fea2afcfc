"""Real node processes, and a probe that talks to them over DDS."""

import contextlib
import itertools
import os
import signal
import subprocess
import time
from pathlib import Path

import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import SetBool, Trigger

from demoforge_core.config.installed_files import install_prefixes
from demoforge_ros import topics
from demoforge_ros.messages.qos import message_class, qos_profile

PATIENCE_S = float(os.environ.get("TEST_PATIENCE_S", 90))
NOT_YET = (
    # A peer is starting, or DDS has not yet found it.
    *("waiting for", "no_command_baseline", "leader_stale", "input_stale", "follower_stale"),
    "tracking_lost",
    # The leader or the arm has only just come to rest, or a tick is due.
    *("leader_moving", "filter_not_", "chains_disagree", "disengaging"),
)
_numbers = itertools.count()


class Process:
    """A child whose output goes to a file."""

    def __init__(self, command, log: Path, **options):
        self._log = log
        with log.open("w") as file:
            self.popen = subprocess.Popen(
                [str(part) for part in command],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **options,
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait(self):
        return self.popen.wait(PATIENCE_S)

    def interrupt(self, number=signal.SIGINT):
        """Signal the whole group, as a terminal does."""
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, number)

    def stop(self, number=signal.SIGINT):
        self.interrupt(number)
        try:
            return self.wait()
        except subprocess.TimeoutExpired:
            # Python's fault handler prints where each thread is.
            self.popen.send_signal(signal.SIGABRT)
            self.wait()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal.SIGKILL)
            raise AssertionError(f"{self.popen.args} did not stop\n{self.output}") from None


class Graph:
    """Starts nodes, and probes them, in a namespace of their own."""

    def __init__(self, folder: Path, namespace=None):
        self.folder = folder
        self.namespace = namespace or f"/test_{os.getpid()}_{next(_numbers)}"
        self.processes = []
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.probe = rclpy.create_node("probe", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.probe)
        self._clients = {}
        self._diagnostics = self.listen(topics.DIAGNOSTICS)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.interrupt()
        for process in self.processes:
            process.stop(0)
        self._executor.shutdown()
        self.probe.destroy_node()
        self._context.shutdown()

    def run(self, *command, **options):
        log = self.folder / f"process_{next(_numbers)}.log"
        self.processes.append(Process(command, log, cwd=self.folder, **options))
        return self.processes[-1]

    def start(self, executable, **parameters):
        file = self.folder / f"parameters_{next(_numbers)}.yaml"
        values = {k: str(v) if isinstance(v, Path) else v for k, v in parameters.items()}
        values.setdefault("use_sim_time", False)
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
        arguments = ["--ros-args", "-r", f"__ns:={self.namespace}", "--params-file", file]
        program = executable if isinstance(executable, list) else [find_executable(executable)]
        return self.run(*program, *arguments)

    def listen(self, topic):
        """A list that fills with the topic's messages while the graph waits."""
        received = []
        kind, qos = message_class(topic), qos_profile(topic)
        self.probe.create_subscription(kind, topic.name, lambda m: received.append(m), qos)
        return received

    def publisher(self, topic):
        return self.probe.create_publisher(message_class(topic), topic.name, qos_profile(topic))

    def health(self, node):
        """The node's latest diagnostic message, or an empty string."""
        return next((status.message for status in self._statuses(node)), "")

    def values(self, node):
        return {pair.key: pair.value for pair in next(self._statuses(node)).values}

    def _statuses(self, node):
        name = f"{self.namespace}/{node}".lstrip("/")
        statuses = (status for array in reversed(self._diagnostics) for status in array.status)
        return (status for status in statuses if status.name == name)

    def until(self, condition, what="a condition"):
        """Spin until `condition()` is true, and return its value."""
        deadline = time.monotonic() + PATIENCE_S
        while not (value := condition()):
            if time.monotonic() > deadline:
                logs = "\n".join(process.output for process in self.processes)
                raise AssertionError(f"gave up waiting for {what}\n{logs}")
            self._executor.spin_once(timeout_sec=0.01)
        return value

    def retry(self, attempt, what):
        """As `until`, for an attempt that costs a node some work."""
        due_s = 0

        def paced():
            nonlocal due_s
            if time.monotonic() < due_s:
                return None
            outcome, due_s = attempt(), time.monotonic() + 0.05
            return outcome

        return self.until(paced, what)

    def press(self, service, value=None):
        """Call a service once the rig is ready for it, and return its reply.

        A refusal fails the test at once, unless it says that something is still on its way.
        """

        def accepted():
            reply = self.call(service, value)
            assert reply.success or reply.message.startswith(NOT_YET), f"{service}: {reply.message}"
            return reply.success and reply.message

        return self.retry(accepted, service)

    def client(self, service, kind):
        if service not in self._clients:
            self._clients[service] = self.probe.create_client(kind, service)
        return self._clients[service]

    def request(self, service, kind, request):
        client = self.client(service, kind)
        self.until(client.service_is_ready, service)
        future = client.call_async(request)
        self.until(future.done, f"a reply from {service}")
        return future.result()

    def call(self, service, value=None):
        """Call a Trigger service, or with a value a SetBool one."""
        if value is None:
            return self.request(service, Trigger, Trigger.Request())
        return self.request(service, SetBool, SetBool.Request(data=value))


def find_executable(name):
    return next(
        path
        for prefix in install_prefixes()
        for path in (*prefix.glob(f"lib/demoforge_*/{name}"), prefix / "bin" / name)
        if path.is_file()
    )
