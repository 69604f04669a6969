"""gaze/glimpse → gaze/observation and detections, with the class names on gaze/classes"""

from gaze_search.calibration_file import load_sensor
from gaze_search.core.glimpse import Glimpse
from gaze_search.core.observation import Observation
from gaze_search.core.observer import Observer
from gaze_search.core.presets import make_planner
from gaze_search.core.semantic import distinct_boxes
from gaze_search.detectors.loading import load_detector
from gaze_search.head_profiles import load_head
from gaze_search.nodes import codec, notes, vision
from gaze_search.nodes.images import header_at
from gaze_search.nodes.stage import (
    FOVEA_SETTINGS,
    HEAD_SETTINGS,
    PLANNER_SETTINGS,
    StageNode,
)
from gaze_search.priors import load_prior

_SHARED_SCORE = 0.25


class Detector(StageNode):
    """Runs the network on each glimpse."""

    def __init__(self) -> None:
        own = ("detector", "runtime", "device", "precision", "threads", "prior")
        super().__init__("detector", own + FOVEA_SETTINGS + PLANNER_SETTINGS + HEAD_SETTINGS)
        network = load_detector(self.settings)
        self._observer = Observer(
            network, not make_planner(self.settings).needs_beta, load_prior(self.settings)
        )
        load_sensor(self.settings, network)  # The fuser uses it; only we can check it.
        self._send = self.sender(codec.OBSERVATION)
        self.listen(codec.GLIMPSE, self._on_glimpse, answers=self._send)
        self._vision = vision.vision_messages()
        if self._vision:
            self._detections = self.create_publisher(
                self._vision.Detection2DArray, "detections", 10
            )
            self._head = load_head(self.settings)
        self.note_sender(notes.CLASSES)(notes.classes_note(network.classes))
        self.get_logger().info(f"{self.settings.detector} is ready on {network.runtime.name}")

    def _on_glimpse(self, envelope: codec.Envelope, glimpse: Glimpse) -> None:
        # A glimpse that was latched before we started may name a class of another model.
        if envelope.label < len(self._observer.detector.classes):
            observation = self._observer.observe(glimpse, envelope.label)
            self._send(envelope, observation)
            if self._vision and self._detections.get_subscription_count():
                self._share(envelope, observation)

    def _share(self, envelope: codec.Envelope, observation: Observation) -> None:
        seen = distinct_boxes(observation.detections)
        seen = seen[(seen.scores.max(axis=1) >= _SHARED_SCORE) & ~seen.cut]
        boxes = seen.boxes.tolist()
        if pose := observation.pose:
            boxes = [self._head.camera_box(box, pose.lens) for box in boxes]
        header, classes = (
            header_at(envelope.stamp, envelope.frame_id),
            self._observer.detector.classes,
        )
        self._detections.publish(
            vision.to_message(self._vision, header, boxes, seen.scores, classes)
        )
