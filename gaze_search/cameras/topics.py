"""ROS's conventions for the names of a camera's topics."""

PLAYED = "gaze/played/"
"""Where our own players publish, off the topics of any robot on the network."""


def is_played(image_topic: str) -> bool:
    """Say whether the topic is that of our own players."""
    return image_topic.endswith(PLAYED + "image")


def is_compressed(image_topic: str) -> bool:
    """Say whether the topic carries CompressedImage."""
    return image_topic.endswith("/compressed")


def info_topic(image_topic: str) -> str:
    """Return the CameraInfo topic that goes with an image's: its sibling."""
    raw = image_topic.removesuffix("/compressed")
    return raw[: raw.rfind("/") + 1] + "camera_info"
