"""image + gaze/fixation → gaze/glimpse"""

import time

from sensor_msgs.msg import Image

from gaze_search.core.arrays import Pixels
from gaze_search.core.glimpse import Fixation, opening_fixation, view_of
from gaze_search.core.presets import make_fovea
from gaze_search.errors import ImageError
from gaze_search.nodes import codec
from gaze_search.nodes.images import decode_image, stamp_of
from gaze_search.nodes.matched import MatchedSubscription
from gaze_search.nodes.stage import FOVEA_SETTINGS, StageNode

_STALE_SECONDS = 1.0


class Foveator(StageNode):
    """Answers each fixation with a glimpse of the newest frame."""

    def __init__(self) -> None:
        super().__init__("foveator", FOVEA_SETTINGS)
        self._fovea = make_fovea(self.settings)
        self._image: Image | None = None
        self._frame: Pixels | None = None
        self._received = 0.0
        self._request: tuple[codec.Envelope, Fixation | None] | None = None
        self._send = self.sender(codec.GLIMPSE)
        self._camera = MatchedSubscription(self, Image, "image", self._on_image)
        self.listen(codec.FIXATION, self._on_fixation)
        self.create_timer(3.0, self._say_if_waiting)

    def _on_image(self, image: Image) -> None:
        # Most of a camera's frames are never looked at, so decoding waits for a fixation.
        self._image, self._frame, self._received = image, None, time.monotonic()
        self._look()

    def _on_fixation(self, envelope: codec.Envelope, fixation: Fixation | None) -> None:
        self._request = envelope, fixation
        self._look()

    def _look(self) -> None:
        if self._request is None or self._image is None:
            return
        envelope, fixation = self._request
        stamp = stamp_of(self._image)
        # The last frame of a camera that has stopped says nothing about the present.
        is_stale = (
            not self._camera.is_latched and time.monotonic() - self._received > _STALE_SECONDS
        )
        if (envelope.stamp and envelope.stamp != stamp) or (fixation is None and is_stale):
            return
        if self._frame is None:
            try:
                self._frame = decode_image(self._image)
            except ImageError as error:
                self.get_logger().error(f"{self._camera.topic}: {error}", throttle_duration_sec=3)
                self._image = None
                return
        self._request = None
        glimpse = self._fovea.look(self._frame, fixation or opening_fixation(view_of(self._frame)))
        self._send(envelope._replace(stamp=stamp), glimpse)

    def _say_if_waiting(self) -> None:
        if self._request is not None and time.monotonic() - self._received > 3:
            self.get_logger().warning(f"waiting for an image on {self._camera.topic}")
