"""gaze/observation → gaze/belief, gaze/attention"""

from sensor_msgs.msg import Image

from gaze_search.calibration_file import load_sensor
from gaze_search.core.belief import BeliefMap
from gaze_search.core.observation import Observation
from gaze_search.core.presets import make_planner, make_semantic
from gaze_search.nodes import codec
from gaze_search.nodes.images import fill_image, stamped
from gaze_search.nodes.stage import PLANNER_SETTINGS, StageNode


class Fuser(StageNode):
    """Keeps the belief map of the current search."""

    def __init__(self) -> None:
        super().__init__("fuser", PLANNER_SETTINGS)
        self._with_beta = make_planner(self.settings).needs_beta
        self._sensor = load_sensor(self.settings, None)
        self._map: BeliefMap | None = None
        self._search: tuple[str, int] | None = None
        self._send = self.sender(codec.BELIEF, depth=32)  # Deep, for a plotter that joins late.
        self._attention = self.create_publisher(Image, "gaze/attention", 1)
        self.listen(codec.OBSERVATION, self._on_observation)

    def _on_observation(self, envelope: codec.Envelope, observation: Observation) -> None:
        search = envelope.run, envelope.search
        if self._map is None or search != self._search or observation.view != self._map.view:
            classes = observation.detections.scores.shape[1]
            semantic = (
                make_semantic(self.settings, classes, self._sensor) if self._with_beta else None
            )
            self._map, self._search = BeliefMap(observation.view, semantic), search
        self._map.fuse(observation)
        belief = self._map.belief(envelope.label)
        self._send(envelope, belief)
        if self._attention.get_subscription_count():
            self._attention.publish(stamped(fill_image(Image(), belief.attention), envelope.stamp))
