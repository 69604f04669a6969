"""gaze/target + gaze/belief → gaze/fixation, gaze/status"""

import json
import time
import uuid
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String

from gaze_search.core.belief import Belief
from gaze_search.core.glimpse import Fixation
from gaze_search.core.planning import Verdict, next_step
from gaze_search.core.presets import find_class, make_planner
from gaze_search.core.result import Look, Result
from gaze_search.errors import TargetError
from gaze_search.nodes import codec
from gaze_search.nodes.images import stamp_of
from gaze_search.nodes.matched import MatchedSubscription
from gaze_search.nodes.stage import PLANNER_SETTINGS, StageNode, latched
from gaze_search.nodes.status import status_message


class Planner(StageNode):
    """Starts, steers and ends each search."""

    def __init__(self) -> None:
        own = ("target", "lockstep", "threshold", "max_fixations", "seed")
        super().__init__("planner", own + PLANNER_SETTINGS)
        self._planner = make_planner(self.settings)
        self._run = uuid.uuid4().hex
        self._classes: list[str] = []
        self._target = self.settings.target.strip()
        self._name = ""
        self._search = 0
        self._frame_stamp = 0
        self._awaited: codec.Envelope | None = None
        self._looks: list[Look] = []
        self._lap = 0.0
        self._send = self.sender(codec.FIXATION)
        self._status = self.create_publisher(DiagnosticStatus, "gaze/status", latched())
        self.listen(codec.BELIEF, self._on_belief)
        self.create_subscription(String, "gaze/classes", self._on_classes, latched())
        self.create_subscription(String, "gaze/target", self._on_target, 10)
        if self.settings.lockstep:
            MatchedSubscription(self, CameraInfo, "camera_info", self._on_frame)
        self._start()

    def _on_classes(self, message: String) -> None:
        classes = json.loads(message.data)
        if classes == self._classes:
            return
        if not self._classes and self._target and self._target == self.settings.target.strip():
            find_class(
                self.settings, self._target, classes
            )  # A mistyped launch argument stops the launch.
        self._classes = classes
        self._start()

    def _on_target(self, message: String) -> None:
        self._target = message.data.strip()
        if self._awaited and not self._target:
            self._awaited = None
            self._report("cancelled")
        else:
            self._start()

    def _on_frame(self, info: CameraInfo) -> None:
        self._frame_stamp = stamp_of(info)
        self._start()

    def _start(self) -> None:
        self._awaited = None
        if not self._target:
            self._report("idle")
            return
        self._search += 1
        if not self._classes:
            self._report("waiting", reason="the detector is not ready")
        elif self.settings.lockstep and not self._frame_stamp:
            self._report("waiting", reason="no frame has been announced on camera_info")
        else:
            try:
                label, self._name = find_class(self.settings, self._target, self._classes)
            except TargetError as error:
                self.get_logger().error(str(error))
                self._report("error", reason=str(error))
                return
            self._target, self._looks, self._lap = (
                self._name or self._target,
                [],
                time.perf_counter(),
            )
            self._ask(codec.Envelope(self._run, self._search, 0, label, self._frame_stamp), None)
            self._report("searching")

    def _ask(self, envelope: codec.Envelope, fixation: Fixation | None) -> None:
        self._awaited = envelope
        self._send(envelope, fixation)

    def _on_belief(self, envelope: codec.Envelope, belief: Belief) -> None:
        if self._awaited is None or envelope._replace(stamp=self._awaited.stamp) != self._awaited:
            return
        if len(belief.fixations) != envelope.look + 1:
            self._start()  # The map began anew: the frame's size changed, or the fuser restarted.
            return
        step = next_step(
            self._planner, belief, self.settings.threshold, self.settings.max_fixations
        )
        self._lap, last_lap = time.perf_counter(), self._lap
        self._looks.append(Look(*belief.fixations[-1][:2], 1e3 * (self._lap - last_lap)))
        if isinstance(step, Verdict):
            self._end(step, envelope.stamp)
        else:
            self._ask(self._awaited._replace(look=envelope.look + 1), step)

    def _end(self, verdict: Verdict, stamp: int) -> None:
        self._awaited = None
        ms, looks = sum(look.ms for look in self._looks), tuple(self._looks)
        result = Result(self._name, verdict.outcome, verdict.box, verdict.confidence, ms, looks)
        values = result.as_dict()
        self._report(values.pop("outcome"), **values, stamp=stamp)
        if not self.settings.lockstep:  # The virtual camera prints results with their file's name.
            self.get_logger().info(str(result))

    def _report(self, state: str, **values: Any) -> None:
        values = {"search": self._search, "target": self._target} | values
        self._status.publish(status_message(state, **values))
