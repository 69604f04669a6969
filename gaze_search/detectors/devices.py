"""Where a network runs."""

import ctypes
import re

from gaze_search.detectors.weights import is_export
from gaze_search.errors import SettingError
from gaze_search.settings import Settings


def torch_device_for(settings: Settings) -> str | None:
    """Return torch's device for these settings, or None if they mean OpenVINO on the CPU.

    Raises:
        SettingError: There is no such device, or the runtime or the model cannot use it.
    """
    device, runtime = settings.device.strip().lower(), settings.runtime
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,3})?", device):
        raise SettingError(f"device must be auto, cpu, cuda or cuda:N, not {settings.device!r}")
    wants_gpu = device.startswith("cuda")
    if is_export(settings.detector):
        if wants_gpu or runtime == "torch":
            raise SettingError(
                "an export runs in OpenVINO on the CPU; "
                "leave device and runtime at auto, or give its .pt file"
            )
        return None
    if runtime == "openvino":
        if wants_gpu:
            raise SettingError(f"openvino runs on the CPU, not on {device}; set runtime to auto")
        return None
    if wants_gpu:
        return _checked_gpu(int(device.partition(":")[2] or 0))
    if device == "auto" and _has_driver() and _gpu_count():
        return "cuda:0"
    return "cpu" if runtime == "torch" else None


def _checked_gpu(index: int) -> str:
    if not _has_driver():
        raise SettingError("there is no CUDA GPU here, or no driver for it; set device to cpu")
    count = _gpu_count()
    if not count:
        raise SettingError("torch sees no CUDA GPU; install its CUDA build, or set device to cpu")
    if index >= count:
        raise SettingError(f"there is no cuda:{index}; set device to cuda:{count - 1} or lower")
    return f"cuda:{index}"


def _has_driver() -> bool:
    # Asking the driver first spares machines without one the seconds that importing torch takes.
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def _gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
