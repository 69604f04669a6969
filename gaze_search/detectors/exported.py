"""Runs an ONNX or OpenVINO export of Ultralytics YOLO. It needs neither torch nor Ultralytics."""

import ast
import hashlib
import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import openvino as ov
import yaml

from gaze_search.core.arrays import Floats, Pixels
from gaze_search.core.crops import render, whole_crop
from gaze_search.core.glimpse import Crop, view_of
from gaze_search.core.observer import Reliability
from gaze_search.detectors.model import Traits
from gaze_search.detectors.openvino_runtime import cpu_config
from gaze_search.errors import ModelError, first_line

_AGAIN = "export it again with `yolo export`, or give its .pt file"
_LEAST_SIDE = 128
"""An end-to-end head picks its 300 best anchors, and a smaller image has fewer."""
_LEAST_SCALE = 0.75
"""A glimpse that a static export would shrink more than this is also read in tiles."""
_TILE_OVERLAP = 0.25
_EDGE_PIXELS = 2.5


class ExportRuntime:
    """Fits each glimpse to the export's input, and lays out its output as a `Network`'s."""

    name = "openvino"

    def __init__(self, path: Path, precision: str, threads: int) -> None:
        core = ov.Core()
        try:
            network = core.read_model(path)
        except RuntimeError as error:
            cause = "it is damaged" + ", or its .bin file is" * (path.suffix.lower() == ".xml")
            raise ModelError(f"cannot load {path} ({cause} or missing); {_AGAIN}") from error
        try:
            metadata = _metadata(path, network)
            names = metadata["names"]
            classes = tuple(str(names[index]) for index in range(len(names)))
            self._stride = int(metadata["stride"])
            self._is_listed = bool(metadata.get("end2end") or metadata.get("args", {}).get("nms"))
        except (OSError, KeyError, TypeError, ValueError, SyntaxError, yaml.YAMLError) as error:
            raise ModelError(
                f"{path} lacks Ultralytics' metadata ({first_line(error)}); {_AGAIN}"
            ) from error
        kind = f"{metadata.get('task')} {metadata.get('head')} {metadata.get('description')}"
        if metadata.get("task") not in ("detect", "segment", "pose") or "rtdetr" in kind.lower():
            raise ModelError(
                f"{path} gives no upright YOLO boxes; give a detection, segmentation or pose model"
            )
        # Masks and keypoints add rows; without them, the names say how many there are.
        rows = network.output(0).partial_shape[1]
        is_plain = metadata["task"] == "detect" and not self._is_listed
        if is_plain and not rows.compatible(ov.Dimension(4 + len(classes))):
            raise ModelError(f"the metadata of {path} is of another model; {_AGAIN}")
        # A size of 0 is any.
        self._batch, self._channels, self._height, self._width = (
            side.get_length() if side.is_static else 0 for side in network.input().partial_shape
        )
        architecture = hashlib.sha256(f"export {network.outputs}".encode()).hexdigest()[:16]
        self.traits = Traits(classes, Reliability(), architecture)
        compiled = core.compile_model(network, "CPU", cpu_config(precision, threads))
        self._request = compiled.create_infer_request()

    def run(self, images: Pixels) -> Floats:
        """Return (images, 4 + classes, proposals)."""
        return np.stack([self._of_glimpse(image) for image in images])

    def _of_glimpse(self, image: Pixels) -> Floats:
        view = view_of(image)
        width, height = (
            fixed or self._stride * math.ceil(max(side, _LEAST_SIDE) / self._stride)
            for fixed, side in zip((self._width, self._height), view, strict=True)
        )
        # Never enlarged: the search weighs an object by its size in the glimpse.
        scale = min(width / view.width, height / view.height, 1)
        crops = [whole_crop(view, int(scale * max(view)))]
        if scale < _LEAST_SCALE:
            crops += [
                Crop(left, top, right, bottom, right - left, bottom - top)
                for top, bottom in _spans(view.height, height)
                for left, right in _spans(view.width, width)
            ]
        parts = []
        for crop in crops:
            proposals = self._proposals(render(image, (crop,), width, height)[0])
            # What a tile's edge cuts is whole in another tile, or in the whole.
            is_inner = np.not_equal(crop[:4], (0, 0, *view))
            margins = np.vstack([proposals[:2], [[crop.width], [crop.height]] - proposals[2:4]])
            proposals[4:, (margins[is_inner] < _EDGE_PIXELS).any(axis=0)] = 0
            proposals[:4] = proposals[:4] / crop.magnification + np.tile(crop[:2], 2)[:, None]
            parts.append(proposals)
        return np.hstack(parts)

    def _proposals(self, image: Pixels) -> Floats:
        if self._channels == 1:
            image = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
        batch = cv2.dnn.blobFromImages([image] * (self._batch or 1), 1 / 255)
        output, classes = self._request.infer(batch)[0][0], len(self.traits.classes)
        if not self._is_listed:
            middles, halves = output[:2], output[2:4] / 2
            scores = output[4 : 4 + classes]
            return np.vstack([middles - halves, middles + halves, scores], dtype=np.float32)
        # Rows of corners, score and class. The other classes' scores are lost.
        proposals = np.zeros((4 + classes, len(output)), np.float32)
        proposals[:4] = output[:, :4].T
        proposals[4 + output[:, 5].astype(int), np.arange(len(output))] = output[:, 4]
        return proposals


def _metadata(path: Path, network: ov.Model) -> dict[str, Any]:
    if path.suffix.lower() == ".xml":
        return dict(yaml.safe_load(path.with_name("metadata.yaml").read_bytes()))
    # ONNX holds each value as Python's text for it.
    return {
        key: ast.literal_eval(text) if key in ("names", "args", "end2end") else text
        for key in ("names", "args", "end2end", "stride", "task", "head", "description")
        if network.has_rt_info(["framework", key])
        for text in [network.get_rt_info(["framework", key]).astype(str)]
    }


def _spans(length: int, side: int) -> list[tuple[int, int]]:
    spare = max(length - side, 0)
    starts = np.linspace(0, spare, math.ceil(spare / (side * (1 - _TILE_OVERLAP))) + 1)
    return [(round(start), min(round(start) + side, length)) for start in starts]
