"""Runs a network in OpenVINO. With a warm cache, torch is never imported."""

import functools
import hashlib
import json
import logging
import platform
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import openvino as ov
from filelock import FileLock

from gaze_search.core.arrays import Floats, Pixels
from gaze_search.core.observer import Reliability
from gaze_search.detectors.model import Model, Traits
from gaze_search.errors import ModelError, first_line
from gaze_search.files import cache_folder, written_whole
from gaze_search.samples import has_samples

_CACHE_VERSION = 3
"""Raise it when a family's network changes what it computes."""
# A fixed shape makes a small network a fifth faster. A large one gains a twentieth, and each
# shape would hold its own copy of the weights, so it is compiled for all shapes at once.
_SMALL_NETWORK_BYTES = 50_000_000
_SHAPES_KEPT = 24
_QUANTIZED_BYTES = 200_000_000
_TOLERATED_ERROR = 0.07
"""Of eight-bit scores, on average; YOLO11n has 0.03 and DETR 0.05, and both find as much."""
_log = logging.getLogger(__name__)


def cpu_config(precision: str, threads: int) -> dict[str, object]:
    """Return OpenVINO's properties for the settings of these names."""
    config: dict[str, object] = {"PERFORMANCE_HINT": "LATENCY"}
    if precision == "f32":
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
        weight_bytes = (self._folder / "network.bin").stat().st_size
        self._is_small = weight_bytes <= _SMALL_NETWORK_BYTES
        self._config = cpu_config(precision, threads)
        # Only here is it known to be quicker, and calibrated within a minute.
        is_promising = platform.machine() == "x86_64" and weight_bytes <= _QUANTIZED_BYTES
        self.precision = "f16" if precision == "auto" else precision
        if precision == "int8" or (precision == "auto" and is_promising and has_samples()):
            self._use_int8(model.name, is_asked_for=precision == "int8")
        self._config["CACHE_DIR"] = str(self._folder / "compiled")
        self._in_memory: ov.Model | None = None
        self._request = functools.lru_cache(_SHAPES_KEPT)(self._compile)

    def run(self, images: Pixels) -> Floats:
        """Return the network's output, which lasts until the next call."""
        request = self._request(images.shape if self._is_small else None)
        request.set_input_tensor(ov.Tensor(images, shared_memory=True))
        request.infer()
        output: Floats = request.get_output_tensor().data
        return output

    def seal(self) -> None:
        """From now on, read and write no file, whatever shapes come."""
        self._in_memory = self._core.read_model(self._folder / "network.xml")
        del self._config["CACHE_DIR"]

    def _use_int8(self, name: str, is_asked_for: bool) -> None:
        def quantize(draft: Path) -> None:
            from gaze_search.detectors.quantizing import quantized, sample_glimpses, score_error

            _log.info("calibrating %s for eight bits; this happens once", name)
            source, result = self._folder / "network.xml", draft / "network.xml"
            network = quantized(self._core.read_model(source), sample_glimpses())
            ov.save_model(network, result, compress_to_fp16=False)
            both = (self._core.compile_model(xml, "CPU", self._config) for xml in (source, result))
            (draft / "error.json").write_text(json.dumps(score_error(*both)))

        # Processors round differently, so each kind is checked by itself.
        processor = self._core.get_property("CPU", "FULL_DEVICE_NAME")
        folder = cached(f"{self._folder.name} int8 {processor}", quantize)
        if is_asked_for or json.loads((folder / "error.json").read_bytes()) <= _TOLERATED_ERROR:
            self._folder, self.precision = folder, "int8"

    def _compile(self, shape: tuple[int, ...] | None) -> ov.InferRequest:
        lock: AbstractContextManager[object]
        if self._in_memory:
            network, lock = self._in_memory.clone(), nullcontext()
        else:
            network = self._core.read_model(self._folder / "network.xml")
            lock = FileLock(self._folder.with_suffix(".lock"))
        if shape:
            network.reshape(ov.PartialShape(list(shape)))
        with lock:
            return self._core.compile_model(network, "CPU", self._config).create_infer_request()


def cached(key: str, fill: Callable[[Path], None]) -> Path:
    """Return the key's folder, which one process fills, whole, while any others wait."""
    folder = cache_folder("openvino") / hashlib.sha256(key.encode()).hexdigest()[:24]
    if not folder.is_dir():
        with FileLock(folder.with_suffix(".lock")):
            if not folder.is_dir():
                with written_whole(folder) as draft:
                    draft.mkdir()
                    fill(draft)
    return folder


def _converted(model: Model) -> Path:
    key = f"{_CACHE_VERSION} {ov.get_version()} {model.fingerprint}"
    return cached(key, functools.partial(_convert, model))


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
    ov.save_model(converted, folder / "network.xml", compress_to_fp16=False)
    (folder / "traits.json").write_text(json.dumps(network.traits()))
