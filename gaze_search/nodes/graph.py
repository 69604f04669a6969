"""The graph of search.launch.py, described once for `ros2 launch` and `gaze-search ros`."""

import json
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import yaml

from gaze_search.errors import SettingError, first_line
from gaze_search.nodes.options import Arguments
from gaze_search.nodes.share import config_file

_ROS_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


@dataclass(frozen=True)
class Process:
    """One process of the graph. When any of them ends, the others are stopped."""

    name: str
    command: tuple[str, ...]


def search_graph(given: Mapping[str, Any]) -> list[Process]:
    """Return the processes for these launch arguments, which override the parameter file.

    Raises:
        SettingError: An argument or the parameter file is wrong.
    """
    file = Path(given.get("params_file") or config_file("search.yaml")).expanduser()
    arguments = Arguments.from_mapping(_read_parameters(file) | dict(given))
    nodes = ["foveator", "detector", "fuser", "planner"]
    remappings = []
    if _plays_files(arguments):
        nodes.append("camera")
        arguments = replace(arguments, lockstep=True)
    elif arguments.source != "image":
        folder = arguments.source[: arguments.source.rfind("/") + 1]
        remappings = ["-r", f"image:={arguments.source}", "-r", f"camera_info:={folder}camera_info"]
    groups = {"gaze_search": nodes} if arguments.composed else {node: [node] for node in nodes}
    start, ros_arguments = (
        (_interpreter(), "-m", "gaze_search.nodes.main"),
        _ros_arguments(arguments) + remappings,
    )
    return [Process(name, (*start, *group, *ros_arguments)) for name, group in groups.items()]


def _plays_files(arguments: Arguments) -> bool:
    if os.path.exists(os.path.expanduser(arguments.source)):
        if arguments.once and not arguments.target.strip():
            raise SettingError("once:=true needs a target, such as target:=cup")
        return True
    if not _ROS_NAME.fullmatch(arguments.source):
        raise SettingError(f"source {arguments.source!r} is neither a file nor a topic's name")
    if arguments.once or arguments.plot:
        raise SettingError(f"once and plot are for files, and there is no file {arguments.source}")
    return False


def _ros_arguments(arguments: Arguments) -> list[str]:
    words = ["--ros-args", "--log-level", arguments.log_level]
    if namespace := arguments.namespace.strip("/"):
        if not _ROS_NAME.fullmatch(namespace):
            raise SettingError(f"namespace {namespace!r} may hold only letters, digits, _ and /")
        words += ["-r", f"__ns:=/{namespace}"]
    for declared in fields(arguments):
        if (value := getattr(arguments, declared.name)) != declared.default:
            # Quoted, or YAML would read a target such as "no" as a boolean.
            words += ["-p", f"{declared.name}:={json.dumps(value, ensure_ascii=False)}"]
    return words


def _interpreter() -> str:
    # `ros2` runs on the system's Python even inside the environment that holds our dependencies.
    environment = os.environ.get("VIRTUAL_ENV")
    if environment and sys.prefix == sys.base_prefix:
        return str(Path(environment, "bin", "python"))
    return sys.executable


def _read_parameters(file: Path) -> dict[str, Any]:
    try:
        document = yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        reason = first_line(error) if isinstance(error, OSError) else " ".join(str(error).split())
        raise SettingError(f"cannot read {file}: {reason}") from error
    try:
        sections = [dict(section["ros__parameters"] or {}) for section in (document or {}).values()]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise SettingError(
            f"{file}: put the settings under `/**:` and `ros__parameters:`"
        ) from error
    merged: dict[str, Any] = {}
    for name, value in (item for section in sections for item in section.items()):
        if merged.setdefault(name, value) != value:
            raise SettingError(f"{file}: {name} has two values, and the nodes must agree; keep one")
    return merged
