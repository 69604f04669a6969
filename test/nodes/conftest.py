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
    """A node of the test's own, spun in the background."""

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
