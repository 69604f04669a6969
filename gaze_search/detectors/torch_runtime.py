"""Runs a network in plain torch, on the CPU or a CUDA GPU."""

import os

import psutil
import torch

from gaze_search.core.arrays import Floats, Pixels
from gaze_search.detectors.model import Model
from gaze_search.errors import ModelError


def use_threads(threads: int) -> None:
    """Set torch's threads; 0 is every core. Importing Ultralytics would leave it with one."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    torch.set_num_threads(threads or min(allowed or 1, psutil.cpu_count(logical=False) or 256))


class TorchRuntime:
    """Needs no conversion, and is the reference that OpenVINO is held to."""

    def __init__(self, model: Model, device: str, threads: int) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise ModelError("torch sees no CUDA GPU; use the runtime openvino or torch")
        network = model.load()
        self.name = "cuda" if device == "cuda" else "torch"
        self.traits = network.traits()
        use_threads(threads)
        self._device = device
        self._module = network.module.to(device)

    def run(self, images: Pixels) -> Floats:
        """Return the network's output."""
        with torch.inference_mode():
            output: Floats = self._module(torch.tensor(images, device=self._device)).cpu().numpy()
        return output
