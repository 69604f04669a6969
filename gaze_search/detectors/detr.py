"""DETR and its relatives, from Hugging Face Transformers."""

import json
from pathlib import Path

import torch
import transformers

from gaze_search.core.observer import Reliability
from gaze_search.detectors.model import Network

# COCO numbers 91 categories but annotates 80, so a model never learns these.
_UNUSED_COCO_IDS = frozenset({0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83})
# DETR's softmax is far surer than it is right. Fitted as docs/method.md describes.
_DETR_RELIABILITY = Reliability(slope=0.48, offset=-0.9, hint=0.02)


class _RawDetr(torch.nn.Module):
    def __init__(
        self, model: torch.nn.Module, kept: list[int], mean: list[float], deviation: list[float]
    ) -> None:
        super().__init__()
        self.model = model
        self.labels = model.config.num_labels  # type: ignore[union-attr]
        self.kept = torch.nn.Buffer(torch.tensor(kept))
        self.mean = torch.nn.Buffer(255 * torch.tensor(mean).view(3, 1, 1))
        self.deviation = torch.nn.Buffer(255 * torch.tensor(deviation).view(3, 1, 1))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        height, width = images.shape[1], images.shape[2]
        output = self.model((images.permute(0, 3, 1, 2).float() - self.mean) / self.deviation)
        # A softmax model has one more logit, for "no object"; the others are sigmoid models.
        is_softmax = output.logits.shape[-1] > self.labels
        scores = output.logits.softmax(-1) if is_softmax else output.logits.sigmoid()
        x, y, w, h = output.pred_boxes.unbind(-1)
        corners = [
            (x - w / 2) * width,
            (y - h / 2) * height,
            (x + w / 2) * width,
            (y + h / 2) * height,
        ]
        return torch.cat([torch.stack(corners, 1), scores[..., self.kept].transpose(1, 2)], 1)


def load_network(folder: Path) -> Network:
    """Load a folder in Transformers' format."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForObjectDetection.from_pretrained(
        folder, use_safetensors=True, dtype=torch.float32
    )
    names = model.config.id2label
    is_coco = len(names) == 91 and names[1] == "person" and names[90] == "toothbrush"
    kept = [
        index
        for index in sorted(names)
        if names[index] != "N/A" and not (is_coco and index in _UNUSED_COCO_IDS)
    ]
    scaling = json.loads((folder / "preprocessor_config.json").read_bytes())
    mean, deviation = [0.0] * 3, [1.0] * 3
    if scaling.get("do_normalize", True):
        mean, deviation = scaling["image_mean"], scaling["image_std"]
    module = _RawDetr(model, kept, mean, deviation).eval()
    reliability = _DETR_RELIABILITY if model.config.model_type == "detr" else Reliability()
    return Network(module, tuple(names[index] for index in kept), reliability)
