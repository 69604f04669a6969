"""What all our nodes share: parameters from the declared settings, and the internal topics."""

from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import UInt8MultiArray

from gaze_search.errors import MessageError
from gaze_search.nodes.codec import Envelope, Topic
from gaze_search.nodes.options import Arguments
from gaze_search.settings import allowed

T = TypeVar("T")

FOVEA_SETTINGS = ("preset", "fovea", "overview_size", "zoom_size", "level_size", "eta", "graded")
PLANNER_SETTINGS = ("preset", "planner", "calibration")


def latched(depth: int = 1) -> QoSProfile:
    """Reliable, and kept for late joiners, so that the nodes may start in any order."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class StageNode(Node):
    """A node with the named settings as its parameters."""

    def __init__(self, name: str, parameters: tuple[str, ...]) -> None:
        super().__init__(name)
        self.settings = Arguments.from_mapping(
            {
                declared.name: self._declare(declared)
                for declared in fields(Arguments)
                if declared.name in parameters
            }
        )

    def _declare(self, declared: "Field[Any]") -> Any:
        # Our own check converts the value, so `1` serves for a float.
        descriptor = ParameterDescriptor(
            description=declared.metadata["description"],
            additional_constraints=allowed(declared),
            dynamic_typing=True,
            read_only=True,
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
    ) -> None:
        """Call back for each message of an internal topic, except repeated and outdated ones."""
        last: Envelope | None = None

        def receive(message: UInt8MultiArray) -> None:
            nonlocal last
            try:
                envelope, payload = topic.decode(message.data.tobytes())
            except MessageError as error:
                self.get_logger().error(str(error), throttle_duration_sec=5)
                return
            if envelope.is_after(last):
                last = envelope
                callback(envelope, payload)

        self.create_subscription(UInt8MultiArray, topic.name, receive, latched(depth))
