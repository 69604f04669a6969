"""Files of settings: finding those installed beside the package, and reading any."""

from pathlib import Path
from typing import Any

import yaml

from gaze_search.errors import GazeSearchError, SettingError, first_line


def config_file(name: str) -> Path:
    """Return a file of config/, in a checkout or under the prefix of pip or colcon."""
    package = Path(__file__).resolve().parent
    folders = [package.parent, *(prefix / "share" / "gaze_search" for prefix in package.parents)]
    for folder in folders:
        if (folder / "package.xml").is_file() and (folder / "config" / name).exists():
            return folder / "config" / name
    raise GazeSearchError(f"config/{name} is not installed; install gaze_search again")


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML would let the second of two speed limits win in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [str(key.value) for key, _ in node.value]
        if repeated := sorted({key for key in keys if keys.count(key) > 1}):
            raise yaml.YAMLError(f"duplicate key {repeated[0]}; keep one")
        return super().construct_mapping(node, deep)


def read_yaml(file: Path) -> Any:
    """Return the content of a file of settings.

    Raises:
        SettingError: It cannot be read, or is not YAML.
    """
    try:
        return yaml.load(file.read_bytes(), _UniqueKeyLoader)
    except (OSError, yaml.YAMLError) as error:
        reason = first_line(error) if isinstance(error, OSError) else " ".join(str(error).split())
        raise SettingError(f"cannot read {file}: {reason}") from error
