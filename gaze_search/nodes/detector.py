"""gaze/glimpse → gaze/observation, and the class names on gaze/classes"""

import json

from std_msgs.msg import String

from gaze_search.core.glimpse import Glimpse
from gaze_search.core.observer import Observer
from gaze_search.core.presets import make_planner
from gaze_search.detectors.loading import load_detector
from gaze_search.nodes import codec
from gaze_search.nodes.stage import PLANNER_SETTINGS, StageNode, latched


class Detector(StageNode):
    """Runs the network on each glimpse."""

    def __init__(self) -> None:
        super().__init__(
            "detector", ("detector", "runtime", "precision", "threads", *PLANNER_SETTINGS)
        )
        network = load_detector(self.settings)
        self._observer = Observer(network, follows_hints=not make_planner(self.settings).needs_beta)
        self._send = self.sender(codec.OBSERVATION)
        self.listen(codec.GLIMPSE, self._on_glimpse)
        classes = self.create_publisher(String, "gaze/classes", latched())
        classes.publish(String(data=json.dumps(network.classes)))
        self.get_logger().info(f"{self.settings.detector} is ready on {network.runtime.name}")

    def _on_glimpse(self, envelope: codec.Envelope, glimpse: Glimpse) -> None:
        # A glimpse that was latched before we started may name a class of another model.
        if 0 <= envelope.label < len(self._observer.detector.classes):
            self._send(envelope, self._observer.observe(glimpse, envelope.label))
