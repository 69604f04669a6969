"""Vision transformers from timm and Hugging Face, and what rebuilds them without a download."""

import inspect
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn

import gaze_search.detectors  # noqa: F401  (It turns the libraries' telemetry off.)
from gaze_search.errors import ModelError, first_line
from gaze_search.pcs.options import PAPER_BACKBONES

WAYS_OUT = (
    f"give {', '.join(PAPER_BACKBONES)}, a timm ViT's name, or a Hugging Face ViT such as "
    "facebook/dinov2-small or its folder"
)


@dataclass(frozen=True)
class Blueprint:
    """A backbone without its weights."""

    library: str
    config: dict[str, Any]
    size: int
    crop_share: float
    """The share of an image's short side that the centre crop keeps."""
    mean: list[float]
    std: list[float]

    def build(self, pretrained: str = "") -> Any:
        """Return the library's model: the named pretrained one, or one with random weights."""
        if self.library == "timm":
            import timm

            name = pretrained or self.config["architecture"]
            arguments = self.config["arguments"] | {"num_classes": 0, "img_size": self.size}
            return timm.create_model(name, pretrained=bool(pretrained), **arguments)
        import transformers

        transformers.logging.set_verbosity_error()  # It lists the task heads that we leave out.
        transformers.logging.disable_progress_bar()
        config = transformers.AutoConfig.for_model(**self.config)
        options = {"attn_implementation": "sdpa", "dtype": "float32"}
        if not pretrained:
            return transformers.AutoModel.from_config(config, **options)
        model, report = transformers.AutoModel.from_pretrained(
            pretrained, config=config, use_safetensors=True, output_loading_info=True, **options
        )
        if absent := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise ValueError(f"its weights lack {absent[0]}")
        return model

    def run(self, model: Any, pixels: Tensor) -> None:
        """Run the library's own forward pass, for the hooks that listen to it."""
        if self.library == "timm":
            model.forward_features(pixels)
            return
        can_resize = "interpolate_pos_encoding" in inspect.signature(model.forward).parameters
        is_resized = can_resize and self.size != model.config.image_size
        options = {"interpolate_pos_encoding": True} if is_resized else {}
        model(pixel_values=pixels, **options)


def load_pretrained(name: str, size: int) -> tuple[Blueprint, nn.Module]:
    """Return the model that a `backbone` setting names, downloading it if it is not cached."""
    source = PAPER_BACKBONES[name.lower()].timm_name if name.lower() in PAPER_BACKBONES else name
    if (folder := Path(name).expanduser()).joinpath("config.json").is_file():
        source = str(folder.absolute())
    try:
        if "/" not in source or source.startswith("timm/"):
            source = source.removeprefix("timm/")
            blueprint = _timm_blueprint(source, size)
        elif "architecture" in (config := _json_of(source, "config.json")):
            blueprint = _timm_blueprint(config["architecture"], size, config)
            source = f"{'local-dir' if Path(source).is_dir() else 'hf-hub'}:{source}"
        else:
            blueprint = _hugging_face_blueprint(source, config, size)
        return blueprint, blueprint.build(source)
    except Exception as error:
        raise ModelError(f"cannot load {name} ({first_line(error)}); {WAYS_OUT}") from error


def _json_of(source: str, file: str) -> Any:
    from transformers.utils import cached_file

    return json.loads(Path(cached_file(source, file)).read_bytes())


def _timm_blueprint(name: str, size: int, stored: dict[str, Any] | None = None) -> Blueprint:
    import timm

    if not timm.is_model(name):
        raise ValueError("it is no folder, and timm has no such model")
    data = stored["pretrained_cfg"] if stored else vars(timm.get_pretrained_cfg(name))
    config = {"architecture": name, "arguments": (stored or {}).get("model_args", {})}
    size = size or data["input_size"][-1]
    return Blueprint("timm", config, size, data["crop_pct"], [*data["mean"]], [*data["std"]])


def _hugging_face_blueprint(source: str, config: dict[str, Any], size: int) -> Blueprint:
    from transformers import AutoConfig, AutoImageProcessor

    whole = AutoConfig.for_model(**config)
    vision = getattr(whole, "vision_config", whole).to_dict()  # CLIP has a text half too.
    stored = {k: v for k, v in vision.items() if not k.startswith("_") and "label" not in k}
    processor = AutoImageProcessor.from_pretrained(source)
    resized = processor.size.get("shortest_edge") or processor.size["height"]
    is_cropped = getattr(processor, "do_center_crop", False)
    native = processor.crop_size["height"] if is_cropped else resized
    mean, std = [*processor.image_mean], [*processor.image_std]
    return Blueprint("transformers", stored, size or native, min(native / resized, 1), mean, std)
