"""EG-PCS-Net: which street looks safer to cycle in, learnt with attention that follows gaze."""

from importlib.util import find_spec

from gaze_search.errors import ModelError

_EXTRA_MODULES = ("accelerate", "bs4", "trueskill")


def require_extra() -> None:
    """Say what to install, unless the packages of the `pcs` extra are here."""
    if missing := [name for name in _EXTRA_MODULES if find_spec(name) is None]:
        raise ModelError(
            f"EG-PCS-Net needs {', '.join(missing)}; install them with "
            "pip install '.[pcs]' in gaze_search's folder"
        )
