"""Runs a network in OpenVINO. With a warm cache, torch is never imported."""

import functools
import hashlib
import json
import logging
import warnings
from pathlib import Path

import openvino as ov
from filelock import FileLock

from gaze_search.core.arrays import Floats, Pixels
from gaze_search.core.observer import Reliability
from gaze_search.detectors.model import Model, Traits
from gaze_search.errors import ModelError, first_line
from gaze_search.files import cache_folder, written_whole

_CACHE_VERSION = 2
"""Raise it when a family's network changes what it computes."""
# A fixed shape makes a small network a fifth faster. A large one gains a twentieth, and each
# shape would hold its own copy of the weights, so it is compiled for all shapes at once.
_SMALL_NETWORK_BYTES = 50_000_000
_SHAPES_KEPT = 24
_log = logging.getLogger(__name__)


def cpu_config(precision: str, threads: int) -> dict[str, object]:
    """Return OpenVINO's properties for the settings of these names."""
    config: dict[str, object] = {"PERFORMANCE_HINT": "LATENCY"}
    if precision != "auto":
        config["INFERENCE_PRECISION_HINT"] = precision
    if threads:
        config["INFERENCE_NUM_THREADS"] = threads
    return config


class OpenVinoRuntime:
    """Converts a model once, and compiles it once for each shape of input."""

    name = "openvino"

    def __init__(self, model: Model, precision: str, threads: int) -> None:
        self._folder = _converted(model)
        classes, reliability, architecture = json.loads((self._folder / "traits.json").read_bytes())
        self.traits = Traits(tuple(classes), Reliability(*reliability), architecture)
        self._core = ov.Core()
        self._config = cpu_config(precision, threads) | {
            "CACHE_DIR": str(self._folder / "compiled")
        }
        self._is_small = (self._folder / "network.bin").stat().st_size <= _SMALL_NETWORK_BYTES
        self._request = functools.lru_cache(_SHAPES_KEPT)(self._compile)

    def run(self, images: Pixels) -> Floats:
        """Return the network's output, which lasts until the next call."""
        request = self._request(images.shape if self._is_small else None)
        request.set_input_tensor(ov.Tensor(images, shared_memory=True))
        request.infer()
        output: Floats = request.get_output_tensor().data
        return output

    def _compile(self, shape: tuple[int, ...] | None) -> ov.InferRequest:
        network = self._core.read_model(self._folder / "network.xml")
        if shape:
            network.reshape(ov.PartialShape(list(shape)))
        with FileLock(self._folder.with_suffix(".lock")):
            return self._core.compile_model(network, "CPU", self._config).create_infer_request()


def _converted(model: Model) -> Path:
    key = f"{_CACHE_VERSION} {ov.get_version()} {model.fingerprint}"
    folder = cache_folder("openvino") / hashlib.sha256(key.encode()).hexdigest()[:24]
    if not folder.is_dir():
        with FileLock(folder.with_suffix(".lock")):
            if not folder.is_dir():
                _convert(model, folder)
    return folder


def _convert(model: Model, folder: Path) -> None:
    import torch

    network = model.load()
    _log.info("converting %s for OpenVINO; this happens once", model.name)
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")  # Tracing warns of every branch on a shape.
            converted = ov.convert_model(
                network.module,
                example_input=torch.zeros(2, 256, 320, 3, dtype=torch.uint8),
                input=[([-1, -1, -1, 3], ov.Type.u8)],
            )
    except Exception as error:
        raise ModelError(
            f"OpenVINO cannot convert {model.name} ({first_line(error)}); use the runtime torch"
        ) from error
    with written_whole(folder) as draft:
        draft.mkdir()
        ov.save_model(converted, draft / "network.xml", compress_to_fp16=False)
        (draft / "traits.json").write_text(json.dumps(network.traits()))
