"""A run's folder: its best model, its split, and the state from which it resumes."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from gaze_search.errors import GazeSearchError, ModelError, first_line
from gaze_search.files import written_whole
from gaze_search.pcs.backbone import Backbone
from gaze_search.pcs.network import Network
from gaze_search.pcs.options import Training
from gaze_search.pcs.sources import Blueprint

FORMAT_VERSION = 1
MODEL, STATE, SPLIT = "model.safetensors", "state.safetensors", "split.json"
_KEY = "gaze_search.pcs"


def write_tensors(path: Path, tensors: dict[str, Tensor], notes: dict[str, Any]) -> None:
    """Write tensors, with notes in the file's header."""
    header = {_KEY: json.dumps({"format_version": FORMAT_VERSION, **notes})}
    with written_whole(path) as draft:
        draft.touch()
        mode = draft.stat().st_mode  # safetensors would leave it readable by its owner alone.
        save_file({name: t.detach().contiguous() for name, t in tensors.items()}, draft, header)
        draft.chmod(mode)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Undo `write_tensors`."""
    try:
        with safe_open(path, "pt") as file:
            notes = json.loads((file.metadata() or {})[_KEY])
            version = notes["format_version"]
            if version != FORMAT_VERSION:
                raise ModelError(
                    f"{path} has format version {version}, and we read {FORMAT_VERSION}; "
                    "use the gaze_search that wrote it, or train again"
                )
            return {name: file.get_tensor(name) for name in file.keys()}, notes  # noqa: SIM118
    except (SafetensorError, KeyError, ValueError) as error:
        raise ModelError(
            f"{path} is damaged or not from `pcs train`; copy it again, or train again"
        ) from error


def save_model(run: Path, network: Network) -> None:
    """Write every weight and setting, so that the file alone can score images."""
    notes = {"settings": asdict(network.settings), "backbone": asdict(network.backbone.blueprint)}
    write_tensors(run / MODEL, network.state_dict(), notes)


def load_model(run: Path) -> Network:
    """Return the network in a run's folder or model file, ready to score."""
    path = run.expanduser() if run.expanduser().is_file() else run.expanduser() / MODEL
    if not path.is_file():
        raise ModelError(f"{run} holds no trained model; give the --out folder of `pcs train`")
    weights, notes = read_tensors(path)
    try:
        blueprint = Blueprint(**notes["backbone"])
        backbone = Backbone(blueprint, blueprint.build())
        network = Network(backbone, Training.from_mapping(notes["settings"]))
        network.load_state_dict(weights)
    except (GazeSearchError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelError(
            f"cannot rebuild {path} ({first_line(error)}); use the versions of timm and "
            "transformers that trained it, or train again"
        ) from error
    return network.eval()
