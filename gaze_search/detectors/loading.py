"""Puts a model and a runtime together."""

import ctypes
from typing import Protocol

from gaze_search.core.arrays import Floats, Pixels
from gaze_search.detectors.model import Model, Traits
from gaze_search.detectors.weights import find_model
from gaze_search.errors import ModelError, first_line
from gaze_search.settings import Settings


class Runtime(Protocol):
    """Runs a `Network`."""

    name: str
    traits: Traits

    def run(self, images: Pixels) -> Floats:
        """Return (images, 4 + classes, proposals)."""


class NetworkDetector:
    """A `Detector` on one of our runtimes."""

    def __init__(self, runtime: Runtime, fingerprint: str) -> None:
        self.runtime = runtime
        self.fingerprint = fingerprint
        self.classes, self.reliability, self.architecture = runtime.traits

    def detect(self, images: Pixels) -> tuple[Floats, Floats]:
        """Return every proposal's box and scores."""
        proposals = self.runtime.run(images).transpose(0, 2, 1)
        return proposals[..., :4], proposals[..., 4:]


def load_detector(settings: Settings) -> NetworkDetector:
    """Return the detector that the settings name.

    Raises:
        ModelError: The model cannot be had, or the runtime cannot run it.
    """
    try:
        model = find_model(settings.detector)
        return NetworkDetector(_runtime(model, settings), model.fingerprint)
    except ImportError as error:
        raise ModelError(
            f"{settings.detector} needs a missing package ({first_line(error)}); pip install it"
        ) from error
    except OSError as error:
        raise ModelError(
            f"cannot use {error.filename or 'the model cache'} ({first_line(error)}); "
            "GAZE_SEARCH_CACHE moves the cache"
        ) from error


def _runtime(model: Model, settings: Settings) -> Runtime:
    name = settings.runtime
    if name == "auto":
        name = "cuda" if _has_gpu() else "openvino"
    if name == "openvino":
        from gaze_search.detectors.openvino_runtime import OpenVinoRuntime

        return OpenVinoRuntime(model, settings.precision, settings.threads)
    from gaze_search.detectors.torch_runtime import TorchRuntime

    return TorchRuntime(model, "cuda" if name == "cuda" else "cpu", settings.threads)


def _has_gpu() -> bool:
    # Asking the driver first spares machines without one the seconds that importing torch takes.
    try:
        if ctypes.CDLL("libcuda.so.1").cuInit(0) != 0:
            return False
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
