"""A subscription that takes on its publisher's quality of service."""

from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

_POLL_SECONDS = 0.2


class MatchedSubscription:
    """Keeps only the newest message.

    A reliable subscriber hears nothing from a best-effort camera, and a best-effort one loses
    the large frames of a reliable camera, so no fixed choice serves both.
    """

    def __init__(self, node: Node, kind: type, topic: str, callback: Callable[[Any], None]) -> None:
        self.topic: str = node.resolve_topic_name(topic)
        self.is_latched = False
        self._node, self._kind, self._callback = node, kind, callback
        self._policies: tuple[bool, bool] | None = None
        self._subscription = None
        node.create_timer(_POLL_SECONDS, self._match, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _match(self) -> None:
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        if not offers or (reliable, latched) == self._policies:
            return
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        quality = QoSProfile(
            depth=1,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        self._policies, self.is_latched = (reliable, latched), latched
        self._subscription = self._node.create_subscription(
            self._kind, self.topic, self._callback, quality
        )
