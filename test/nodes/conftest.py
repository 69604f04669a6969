import contextlib
import threading
import time

import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor

from gaze_search.nodes import graph, supervisor
from gaze_search.nodes.client import GazeClient
from gaze_search.nodes.dds import prepare_ros


class Probe:
    """A node of the test's own, spun in the background.

    Each pair of processes meets in its own time, seconds apart if a discovery packet is lost. So
    a test reads only topics that are latched or repeated, and waits for each one by itself.
    """

    def __init__(self, namespace):
        prepare_ros()
        self.context = rclpy.Context()
        self.context.init(args=[])
        self.node = rclpy.create_node("probe", namespace=namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.is_running = True
        self.thread = threading.Thread(target=self.spin)
        self.thread.start()

    def spin(self):
        while self.is_running:
            self.executor.spin_once(timeout_sec=0.02)

    def collect(self, kind, topic, quality=100):
        messages = []
        self.node.create_subscription(kind, topic, lambda m: messages.append(m), quality)
        return messages

    def call(self, kind, name, request=None):
        """Ask until there is an answer: a server drops one whose client it has yet to discover."""
        service = self.node.create_client(kind, name)
        self.wait_for(service.service_is_ready)
        answers, asked_at = [], 0

        def answer():
            nonlocal asked_at
            if time.monotonic() - asked_at > 2:
                asked_at = time.monotonic()
                answers.append(service.call_async(request or kind.Request()))
            return next((future.result() for future in answers if future.done()), None)

        return self.wait_for(answer)

    def wait_for(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.02)
        return value

    def close(self):
        self.is_running = False
        self.thread.join()
        self.node.destroy_node()
        self.context.shutdown()


@pytest.fixture
def make_probe():
    with contextlib.ExitStack() as stack:
        yield lambda namespace: stack.enter_context(contextlib.closing(Probe(namespace)))


@pytest.fixture
def probe(make_probe, namespace):
    return make_probe(namespace)


@pytest.fixture
def launch(namespace, weights):
    """Start the real graph, and return a client of it."""
    with contextlib.ExitStack() as stack:

        def start(**arguments):
            arguments = {"detector": weights, "namespace": namespace} | arguments
            children = stack.enter_context(supervisor.running(graph.search_graph(arguments)))
            client = stack.enter_context(
                GazeClient(arguments["namespace"] + "/sim" * ("simulate" in arguments))
            )
            client.children = children
            return client

        yield start
