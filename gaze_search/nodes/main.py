"""Runs one or more nodes in this process: `gaze-search-node foveator fuser --ros-args ...`."""

import argparse
import signal
import sys
from importlib import import_module

from gaze_search.errors import SettingError, first_line
from gaze_search.exits import guarded
from gaze_search.nodes.dds import prepare_ros

NODES = ("foveator", "detector", "fuser", "planner", "camera", "safety")


def main() -> int:
    """Spin the nodes that the command line names."""
    return guarded(_spin)


def _spin() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    parser = argparse.ArgumentParser(
        prog="gaze-search-node", description="Run gaze_search's nodes."
    )
    parser.add_argument("nodes", nargs="+", choices=NODES)
    words = sys.argv[1:]
    names = parser.parse_args(
        words[: words.index("--ros-args")] if "--ros-args" in words else words
    )
    prepare_ros()

    import rclpy
    from rclpy.exceptions import InvalidParameterValueException
    from rclpy.executors import ExternalShutdownException

    from gaze_search.core.loop import warm_up
    from gaze_search.nodes.executor import QuickExecutor

    rclpy.init()
    nodes = []
    try:
        for name in dict.fromkeys(names.nodes):
            nodes.append(getattr(import_module(f"gaze_search.nodes.{name}"), name.title())())
            warm_up(nodes[-1].settings)
        QuickExecutor(nodes).spin()
    except InvalidParameterValueException as error:
        raise SettingError(first_line(error)) from error
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    except Exception:
        if rclpy.ok():  # Otherwise a signal shut ROS down under a callback.
            raise
    finally:
        # Ctrl-C reaches us twice: from the terminal, and from whatever launched us.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for node in nodes:
            node.destroy_node()
        rclpy.try_shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())
