"""A bag → image, camera_info, joint_states and odom, in lockstep with the planner"""

import math
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, JointState

from gaze_search.cameras import bags
from gaze_search.cameras.feed import Shot
from gaze_search.core.glimpse import Fixation
from gaze_search.nodes import codec
from gaze_search.nodes.images import camera_info, fill_image, stamped
from gaze_search.nodes.stage import HEAD_SETTINGS, StageNode, latched


class Bag(StageNode):
    """Plays the frames that `gaze-search replay` searches, each with its pose at its own stamp."""

    def __init__(self) -> None:
        own = ("bag", "source", "field_of_view", "frame_rate", "track")
        super().__init__("bag", own + HEAD_SETTINGS)
        self._bag = bags.Bag(Path(self.settings.bag), self.settings, self.settings.source)
        self._shots = self._bag.shots()
        self._stamp: int | None = None
        self._images = self.create_publisher(Image, "image", latched())
        self._infos = self.create_publisher(CameraInfo, "camera_info", latched())
        self._joints = self.create_publisher(JointState, "joint_states", latched())
        self._odometry = self.create_publisher(Odometry, "odom", latched())
        self._measurements: dict[Any, Any] = {}
        self.every(0.2, self._repeat)
        self.listen(codec.FIXATION, self._on_fixation)
        self.create_subscription(DiagnosticStatus, "gaze/status", self._on_status, latched(10))
        self._advance()

    def _on_fixation(self, envelope: codec.Envelope, fixation: Fixation | None) -> None:
        if fixation is None and self._stamp is not None and envelope.stamp == self._stamp + 1:
            self._advance()

    def _on_status(self, status: DiagnosticStatus) -> None:
        if status.message == "found" and not self.settings.track and self._stamp is not None:
            # Nothing more is searched until time jumps back.
            next((shot for shot in self._shots if shot is None), None)
            self._advance()

    def _advance(self) -> None:
        shot = next((shot for shot in self._shots if shot), None)
        if shot:
            self._stamp = shot.stamp
            self._publish(shot)
        else:
            # A camera that leaves tells a passive search that it has seen all there is.
            self._stamp = None
            self.destroy_publisher(self._images)

    def _publish(self, shot: Shot) -> None:
        assert shot.pose is not None
        head, pose = self._bag.head, shot.pose
        info = camera_info(pose.lens.turned(-head.quarters)) if pose.is_lens_known else CameraInfo()
        joints = JointState(
            name=[head.pan.name, head.tilt.name], position=list(head.signed(*pose.angles))
        )
        odometry = Odometry()
        place, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
        place.x, turn.z, turn.w = pose.driven, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
        measurements = {self._infos: info, self._joints: joints, self._odometry: odometry}
        self._measurements = {
            to: stamped(m, shot.stamp, shot.frame_id) for to, m in measurements.items()
        }
        self._repeat()
        image = fill_image(Image(), np.rot90(shot.pixels, head.quarters))
        self._images.publish(stamped(image, shot.stamp, shot.frame_id))

    def _repeat(self) -> None:
        """Say the pose again: after a jump back in time, the foveator forgets what came before."""
        for publisher, message in self._measurements.items():
            publisher.publish(message)
