"""What all our nodes share: parameters from the declared settings, internal topics, diagnostics."""

import json
import time
from collections import deque
from collections.abc import Callable
from dataclasses import Field, fields, replace
from typing import Any, TypeVar

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String, UInt8MultiArray

from gaze_search.errors import MessageError, SettingError
from gaze_search.nodes.codec import Envelope, Topic
from gaze_search.nodes.options import Arguments
from gaze_search.settings import allowed

T = TypeVar("T")
Note = dict[str, Any]
"""A small internal message, sent as JSON."""

FOVEA_SETTINGS = ("preset", "fovea", "overview_size", "zoom_size", "level_size", "eta", "graded")
PLANNER_SETTINGS = ("preset", "planner", "calibration")
HEAD_SETTINGS = ("head", "head_speed")


def latched(depth: int = 1) -> QoSProfile:
    """Reliable, and kept for late joiners, so that the nodes may start in any order."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class StageNode(Node):
    """A node with the named settings as its parameters."""

    def __init__(self, name: str, parameters: tuple[str, ...]) -> None:
        super().__init__(name)
        self._declared = {f.name: f for f in fields(Arguments) if f.name in parameters}
        values = {key: self._declare(declared) for key, declared in self._declared.items()}
        self.settings = Arguments.from_mapping(values)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.problem = ""
        self._milliseconds: dict[str, deque[float]] = {}
        self._handled = 0
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(1.0, self._diagnose)

    def stop(self) -> None:
        """Do what must be done before the process ends, while ROS still works."""

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """Call back on the steady clock, which runs even when simulated time does not."""
        self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def complain(self, problem: str) -> None:
        """Say what the node is waiting for, once, and show it in /diagnostics; "" clears it."""
        if problem and problem != self.problem:
            self.get_logger().warning(problem)
        self.problem = problem

    def record(self, name: str, milliseconds: float) -> None:
        """Add a latency to /diagnostics, which gives the p50 and p99 of the last thousand."""
        self._milliseconds.setdefault(name, deque(maxlen=1000)).append(milliseconds)

    def sender(self, topic: Topic[T], depth: int = 1) -> Callable[[Envelope, T], None]:
        """Return a function that publishes on an internal topic."""
        publisher = self.create_publisher(UInt8MultiArray, topic.name, latched(depth))

        def send(envelope: Envelope, payload: T) -> None:
            message = UInt8MultiArray()
            message.data.frombytes(topic.encode(envelope, payload))
            publisher.publish(message)

        return send

    def listen(
        self, topic: Topic[T], callback: Callable[[Envelope, T], None], depth: int = 1
    ) -> Any:
        """Call back for each message of an internal topic, except repeated and outdated ones."""
        last: Envelope | None = None

        def receive(message: UInt8MultiArray) -> None:
            nonlocal last
            started = time.perf_counter()
            try:
                envelope, payload = topic.decode(message.data.tobytes())
            except MessageError as error:
                self.get_logger().error(str(error), throttle_duration_sec=5)
                return
            if envelope.is_after(last):
                last = envelope
                callback(envelope, payload)
                self._handled += 1
                self.record("work", 1e3 * (time.perf_counter() - started))

        return self.create_subscription(UInt8MultiArray, topic.name, receive, latched(depth))

    def note_sender(self, topic: str, is_latched: bool = False) -> Callable[[Note], None]:
        """Return a function that publishes notes."""
        publisher = self.create_publisher(String, topic, latched() if is_latched else 1)
        return lambda note: publisher.publish(String(data=json.dumps(note)))

    def on_note(
        self, topic: str, keys: set[str], callback: Callable[[Note], None], is_latched: bool = False
    ) -> None:
        """Call back for each note that has these keys."""

        def receive(message: String) -> None:
            try:
                note = json.loads(message.data)
            except ValueError:
                note = None
            if isinstance(note, dict) and keys <= note.keys():
                callback(note)
            else:
                self.get_logger().error(f"bad message on {topic}", throttle_duration_sec=5)

        self.create_subscription(String, topic, receive, latched() if is_latched else 1)

    def _declare(self, declared: "Field[Any]") -> Any:
        # Our own check converts the value, so `1` serves for a float.
        descriptor = ParameterDescriptor(
            description=declared.metadata["description"],
            additional_constraints=allowed(declared),
            dynamic_typing=True,
            read_only=not declared.metadata["live"],
        )
        if limits := declared.metadata["limits"]:
            low, high = limits
            if isinstance(declared.default, int):
                descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
            else:
                descriptor.floating_point_range = [
                    FloatingPointRange(from_value=low, to_value=high)
                ]
        return self.declare_parameter(declared.name, declared.default, descriptor).value

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        changes = {p.name: p.value for p in parameters if p.name in self._declared}
        try:
            self.settings = replace(self.settings, **changes)
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _diagnose(self) -> None:
        values = [KeyValue(key="rate_hz", value=str(self._handled))]
        self._handled = 0
        for name, samples in self._milliseconds.items():
            for rank, value in zip((50, 99), np.percentile(samples, (50, 99)), strict=True):
                values.append(KeyValue(key=f"{name}_p{rank}_ms", value=f"{value:.2f}"))
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if self.problem else DiagnosticStatus.OK,
            name=self.get_fully_qualified_name(),
            message=self.problem or "ok",
            hardware_id=self.get_namespace(),
            values=values,
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)
