"""Files of settings: finding those installed beside the package, and reading any."""

from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from gaze_search.errors import GazeSearchError, SettingError, first_line
from gaze_search.files import read_limited

MAX_YAML_BYTES = 256 * 1024


def config_file(name: str) -> Path:
    """Return a file of config/, in a checkout or under the prefix of pip or colcon."""
    package = Path(__file__).resolve().parent
    folders = [package.parent, *(prefix / "share" / "gaze_search" for prefix in package.parents)]
    for folder in folders:
        if (folder / "package.xml").is_file() and (folder / "config" / name).exists():
            return folder / "config" / name
    raise GazeSearchError(f"config/{name} is not installed; install gaze_search again")


class _StrictLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # PyYAML would let the second of two speed limits win in silence.
        keys = Counter(str(key.value) for key, _ in node.value)
        if repeated := [key for key, count in keys.items() if count > 1]:
            raise yaml.YAMLError(f"duplicate key {repeated[0]}; keep one")
        return super().construct_mapping(node, deep)

    def fetch_alias(self) -> None:
        # ROS's own reader has none either, and a few lines of them can stand for gigabytes.
        raise yaml.YAMLError(f"line {self.line + 1} has an alias (*); write its value out")


def read_yaml(file: Path) -> Any:
    """Return the content of a file of settings.

    Raises:
        SettingError: It cannot be read, or is not YAML.
    """
    try:
        return yaml.load(read_limited(file, MAX_YAML_BYTES), _StrictLoader)
    except yaml.YAMLError as error:
        raise SettingError(f"cannot read {file}: {' '.join(str(error).split())}") from error
    except Exception as error:  # PyYAML lets the errors of int() and date() through.
        raise SettingError(f"cannot read {file}: {first_line(error)}; check the file") from error
