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
            is_filtered = bool(metadata.get("end2end") or metadata.get("args", {}).get("nms"))
        except (OSError, KeyError, TypeError, ValueError, SyntaxError, yaml.YAMLError) as error:
            raise ModelError(
                f"{path} lacks Ultralytics' metadata ({first_line(error)}); {_AGAIN}"
            ) from error
        kind = f"{metadata.get('task')} {metadata.get('head')} {metadata.get('description')}"
        if metadata.get("task") not in ("detect", "segment", "pose") or "rtdetr" in kind.lower():
            raise ModelError(
                f"{path} gives no upright YOLO boxes; give a detection, segmentation or pose model"
            )
        output = _unfiltered(network, path) if is_filtered else network.get_results()[0]
        network = ov.Model([output], network.get_parameters())  # Without masks, too.
        # A size of 0 is any.
        self._batch, self._channels, self._height, self._width = (
            side.get_length() if side.is_static else 0 for side in network.input().partial_shape
        )
        architecture = hashlib.sha256(f"export {len(network.get_ops())}".encode()).hexdigest()[:16]
        self.traits = Traits(classes, Reliability(), architecture)
        compiled = core.compile_model(network, "CPU", cpu_config(precision, threads))
        self._request = compiled.create_infer_request()
        trial = self._output(np.zeros((self._height or 256, self._width or 256, 3), np.uint8))
        extra_rows = len(trial) - 4 - len(classes)
        if extra_rows < 0 or (extra_rows and metadata.get("head") == "Detect"):
            raise ModelError(f"the metadata of {path} is of another model; {_AGAIN}")
        # The metadata does not say, and it differs by release. Few sizes exceed their middles.
        self._has_corners = is_filtered and (trial[2:4] > trial[:2]).all(axis=0).mean() > 0.9

    def run(self, images: Pixels) -> Floats:
        """Return (images, 4 + classes, proposals)."""
        return np.stack([self._of_glimpse(image) for image in images])

    def _of_glimpse(self, image: Pixels) -> Floats:
        view = view_of(image)
        width, height = (
            fixed or self._stride * math.ceil(side / self._stride)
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
        output = self._output(image)[: 4 + len(self.traits.classes)].astype(np.float32)
        if not self._has_corners:
            middles, halves = output[:2], output[2:4] / 2
            output[:4] = np.vstack([middles - halves, middles + halves])
        return output

    def _output(self, image: Pixels) -> Floats:
        if self._channels == 1:
            image = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
        batch = cv2.dnn.blobFromImages([image] * (self._batch or 1), 1 / 255)
        return self._request.infer(batch, share_outputs=True)[0][0]


def _unfiltered(network: ov.Model, path: Path) -> ov.Node:
    """Return where boxes and scores are joined: NMS and top-k drop the faint hints that we need."""
    for layer in reversed(network.get_ordered_ops()):
        if layer.get_type_name() == "Concat" and layer.output(0).partial_shape.rank == 3:
            kinds = [value.get_node().get_type_name() for value in layer.input_values()]
            if kinds[1:2] == ["Sigmoid"]:
                return layer
    raise ModelError(f"{path} hides its scores; export it without `nms`, or give its .pt file")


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
