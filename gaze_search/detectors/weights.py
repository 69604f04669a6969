"""Finding the weights that a `detector` setting names, without importing torch."""

import contextlib
import hashlib
import re
import sys
from importlib import import_module
from pathlib import Path

from gaze_search.detectors.model import Model, Network
from gaze_search.errors import ModelError, first_line
from gaze_search.files import cache_folder, written_whole

_WAYS_OUT = (
    "give a .pt file, an Ultralytics name such as yolo11n.pt, "
    "or a Hugging Face model such as facebook/detr-resnet-50"
)


def find_model(name: str) -> Model:
    """Return the model that `name` stands for, downloading it if it is published and not cached.

    Raises:
        ModelError: It cannot be had.
    """
    path = Path(name).expanduser()
    if (path / "config.json").is_file():
        return _model("detr", name, path)
    if is_yolo(name):
        return _model("yolo", name, yolo_file(name))
    if not path.exists() and re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        return _model("detr", name, _hub_folder(name))
    raise ModelError(f"{name!r} is not a detector; {_WAYS_OUT}")


def is_yolo(name: str) -> bool:
    """Say whether `name` has the form of an Ultralytics model's."""
    return name.lower().endswith(".pt") or bool(re.fullmatch(r"yolo[\w-]+", name))


def yolo_file(name: str) -> Path:
    """Return the file of an Ultralytics model: the one given, a cached one or a new download."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.name != name:
        raise ModelError(f"there is no weights file {name}; {_WAYS_OUT}")
    cached = cache_folder("weights") / path.with_suffix(".pt").name
    if not cached.is_file():
        _download_yolo(cached)
    return cached


def _download_yolo(path: Path) -> None:
    from ultralytics.utils import downloads

    if path.name not in downloads.GITHUB_ASSETS_NAMES:
        raise ModelError(f"{path.name} is neither a file nor an Ultralytics model; {_WAYS_OUT}")
    try:
        with written_whole(path) as draft, contextlib.redirect_stdout(sys.stderr):
            downloads.attempt_download_asset(draft, retry=0)
    except Exception as error:
        raise ModelError(
            f"cannot download {path.name} from Ultralytics; copy it into {path.parent}, "
            f"or {_WAYS_OUT}"
        ) from error


def hub_file(name: str, file: str) -> Path:
    """Return a file of a Hugging Face model. The hub is asked only if the cache lacks it."""
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(name, file)
    return Path(cached if isinstance(cached, str) else hub.hf_hub_download(name, file))


def _hub_folder(name: str) -> Path:
    try:
        wanted = "config.json", "preprocessor_config.json", "model.safetensors"
        files = [hub_file(name, file) for file in wanted]
    except Exception as error:
        raise ModelError(
            f"{name} is no folder here, and Hugging Face does not give it ({first_line(error)}); "
            f"{_WAYS_OUT}"
        ) from error
    return files[-1].parent


def _model(family: str, name: str, path: Path) -> Model:
    def load() -> Network:
        try:
            network: Network = import_module(f"gaze_search.detectors.{family}").load_network(path)
        except (ModelError, ImportError):
            raise
        except Exception as error:
            raise ModelError(
                f"cannot load {name} ({first_line(error)}); fetch it again, or {_WAYS_OUT}"
            ) from error
        return network

    return Model(name, _fingerprint(path), load)


def _fingerprint(path: Path) -> str:
    if path.is_file():
        return hashlib.sha256(path.read_bytes()).hexdigest()
    # Reading a transformer's weights would slow every start.
    files = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in path.iterdir()]
    return hashlib.sha256(repr(sorted(files)).encode()).hexdigest()
