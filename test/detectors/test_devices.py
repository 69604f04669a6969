import pytest

from gaze_search import Searcher, Settings
from gaze_search.detectors import devices
from gaze_search.errors import SettingError


@pytest.fixture
def device_with(monkeypatch):
    def choose(gpus, **settings):
        """With None, there is no driver either."""
        monkeypatch.setattr(devices, "_has_driver", lambda: gpus is not None)
        monkeypatch.setattr(devices, "_gpu_count", lambda: gpus)
        return devices.torch_device_for(Settings(**settings))

    return choose


@pytest.mark.parametrize(
    ("gpus", "settings", "expected"),
    [
        (None, {}, None),
        (0, {}, None),
        (None, {"runtime": "torch"}, "cpu"),
        (2, {}, "cuda:0"),
        (2, {"device": "CUDA:1"}, "cuda:1"),
        (2, {"device": "cuda", "runtime": "torch"}, "cuda:0"),
        (2, {"device": "cpu"}, None),
        (2, {"device": "cpu", "runtime": "torch"}, "cpu"),
        (2, {"runtime": "openvino"}, None),
        (2, {"detector": "best.onnx"}, None),
    ],
)
def test_the_device_follows_the_settings_and_the_machine(device_with, gpus, settings, expected):
    assert device_with(gpus, **settings) == expected


@pytest.mark.parametrize(
    ("gpus", "settings", "message"),
    [
        (0, {"device": "cuda"}, "install its CUDA build"),
        (2, {"device": "cuda:2"}, "set device to cuda:1"),
        (2, {"device": "0"}, "auto, cpu, cuda or cuda:N"),
        (2, {"device": "cuda:-1"}, "auto, cpu, cuda or cuda:N"),
        (2, {"device": "cuda", "runtime": "openvino"}, "set runtime to auto"),
        (2, {"device": "cuda", "detector": "best.onnx"}, "give its .pt file"),
    ],
)
def test_a_device_that_cannot_be_used_names_the_fix(device_with, gpus, settings, message):
    with pytest.raises(SettingError, match=message):
        device_with(gpus, **settings)


@pytest.mark.skipif(devices._has_driver(), reason="has a GPU")
def test_cuda_without_a_gpu_fails_before_the_model_is_sought():
    with pytest.raises(SettingError, match=r"no CUDA GPU.*set device to cpu"):
        Searcher("a/gone.pt", device="cuda:0")
