"""An executor that passes a message from stage to stage with little delay."""

import time
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.service import Service
from rclpy.waitable import Waitable

_CHORE_SECONDS = 0.05


class QuickExecutor(SingleThreadedExecutor):
    """Attends to services and QoS events twenty times a second, and to topics at once.

    rclpy builds its wait set anew, in Python, for every message. Parameter services and QoS
    events are five sixths of our entities, and cost each hop more than the hop's own work.
    """

    def __init__(self, nodes: list[Node]) -> None:
        super().__init__()
        self._with_chores, self._next_chores = True, 0.0
        for node in nodes:
            self.add_node(node)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        nodes[0].create_timer(_CHORE_SECONDS, lambda: None, clock=steady)

    def get_nodes(self) -> list[Node]:
        """Decide what the next wait includes: rclpy calls this once before each."""
        now = time.monotonic()
        self._with_chores = now >= self._next_chores
        if self._with_chores:
            self._next_chores = now + 0.8 * _CHORE_SECONDS
        return list(super().get_nodes())

    def can_execute(self, entity: Any) -> bool:
        """Say whether to wait on an entity."""
        is_due = self._with_chores or not isinstance(entity, (Service, Waitable))
        return is_due and bool(super().can_execute(entity))
