"""Ultralytics YOLO, from v5u on, with its whole score vectors."""

from pathlib import Path

import torch
from ultralytics.nn.modules.head import OBB, Detect
from ultralytics.nn.tasks import load_checkpoint

from gaze_search.core.observer import Reliability
from gaze_search.detectors.model import Network
from gaze_search.errors import ModelError


class _RawYolo(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, classes: int) -> None:
        super().__init__()
        self.model = model
        self.rows = 4 + classes

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        output = self.model(images.permute(0, 3, 1, 2).float() / 255)
        # Segmentation and pose models add rows and outputs of their own.
        proposals: torch.Tensor = output if isinstance(output, torch.Tensor) else output[0]
        return proposals[:, : self.rows]


def load_network(path: Path) -> Network:
    """Load a checkpoint and strip what follows its class scores."""
    model = load_checkpoint(str(path))[0]
    head = model.model[-1]
    if not isinstance(head, Detect) or isinstance(head, OBB):
        raise ModelError(
            f"{path} ends in {type(head).__name__}, not in upright YOLO boxes; "
            "give a detection, segmentation or pose model"
        )
    model = model.fuse(verbose=False)
    head.export = head.dynamic = head.xyxy = True
    # End-to-end heads (v10, 26) would keep only each box's best class.
    head.postprocess = lambda proposals: proposals.permute(0, 2, 1)
    classes = tuple(str(model.names[index]) for index in range(head.nc))
    return Network(_RawYolo(model, len(classes)).eval(), classes, Reliability())
