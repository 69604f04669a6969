"""The settings that only the ROS graph has."""

from dataclasses import dataclass

from gaze_search.settings import Declared, Settings, setting


@dataclass(frozen=True)
class NodeOptions(Declared):
    """ROS parameters beside those of `Settings`."""

    target: str = setting("", "What to search for at once; `gaze/target` sets it later.")
    source: str = setting("image", "A camera's image topic, or an image, folder or video to play.")
    lockstep: bool = setting(
        False, "Search each frame that `camera_info` announces. Set for you when files play."
    )
    once: bool = setting(False, "Exit when the files are searched, with `find`'s exit status.")
    json: bool = setting(False, "Print each file's result as JSON.")
    plot: str = setting("", "Draw each file's search into this .png, or animate it as .gif.")


@dataclass(frozen=True)
class LaunchOptions(Declared):
    """Launch arguments that shape the graph and are no parameters of ours."""

    params_file: str = setting("", "A ROS parameter file, in place of config/search.yaml.")
    composed: bool = setting(True, "Run the nodes in one process, which is faster and smaller.")
    namespace: str = setting("", "The namespace of every node and topic.")
    use_sim_time: bool = setting(False, "Follow `/clock`.")
    log_level: str = setting(
        "info", "The nodes' log level.", choices=("debug", "info", "warn", "error", "fatal")
    )


@dataclass(frozen=True)
class Arguments(LaunchOptions, Settings, NodeOptions):
    """Every launch argument."""
