"""gaze/glimpse → gaze/observation, and the class names on gaze/classes"""

import json

from std_msgs.msg import String

from gaze_search.calibration_file import load_sensor
from gaze_search.core.glimpse import Glimpse
from gaze_search.core.observation import NO_TARGET
from gaze_search.core.observer import Observer
from gaze_search.core.presets import make_planner
from gaze_search.detectors.loading import load_detector
from gaze_search.nodes import codec
from gaze_search.nodes.stage import FOVEA_SETTINGS, PLANNER_SETTINGS, StageNode, latched
from gaze_search.priors import load_prior


class Detector(StageNode):
    """Runs the network on each glimpse."""

    def __init__(self) -> None:
        super().__init__(
            "detector",
            (
                "detector",
                "runtime",
                "precision",
                "threads",
                "prior",
                *FOVEA_SETTINGS,
                *PLANNER_SETTINGS,
            ),
        )
        network = load_detector(self.settings)
        self._observer = Observer(
            network, not make_planner(self.settings).needs_beta, load_prior(self.settings)
        )
        load_sensor(self.settings, network)  # The fuser uses it; only we can check it.
        self._send = self.sender(codec.OBSERVATION)
        self.listen(codec.GLIMPSE, self._on_glimpse)
        classes = self.create_publisher(String, "gaze/classes", latched())
        classes.publish(String(data=json.dumps(network.classes)))
        self.get_logger().info(f"{self.settings.detector} is ready on {network.runtime.name}")

    def _on_glimpse(self, envelope: codec.Envelope, glimpse: Glimpse) -> None:
        # A glimpse that was latched before we started may name a class of another model.
        if NO_TARGET <= envelope.label < len(self._observer.detector.classes):
            self._send(envelope, self._observer.observe(glimpse, envelope.label))
