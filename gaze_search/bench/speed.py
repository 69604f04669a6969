"""`bench speed`: each part beside its reference."""

import importlib.util
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from gaze_search.bench.methods import Method, Ours, make_peer
from gaze_search.bench.references import plain_foveate, plain_kaplan
from gaze_search.bench.table import Row
from gaze_search.bench.timing import compared, frame_row
from gaze_search.calibration_file import load_sensor
from gaze_search.cameras.images import read_image
from gaze_search.core.arrays import Pixels
from gaze_search.core.kaplan import kaplan_update
from gaze_search.core.laplacian import LaplacianFovea
from gaze_search.core.loop import SearchLoop
from gaze_search.core.observation import COLUMNS, ROWS
from gaze_search.detectors.loading import NetworkDetector, load_detector
from gaze_search.detectors.weights import is_yolo
from gaze_search.samples import sample_photo
from gaze_search.settings import Settings

_SIZES = ((640, 480), (1680, 1050), (1920, 1080), (3840, 2160))
_PAPER_SIZE = (1680, 1050)
_log = logging.getLogger(__name__)


def run_speed(settings: Settings, photo: Path | None, rounds: int) -> Iterator[Row]:
    """Yield the times of the parts, of searches at several frame sizes, and of the nodes."""
    image = read_image(photo or sample_photo())
    frames = {size: np.asarray(cv2.resize(image, size), np.uint8) for size in _SIZES}
    detector = load_detector(settings)
    targets = list(detector.classes[:: max(len(detector.classes) // 10, 1)])
    yield from _parts(frames[_PAPER_SIZE], settings, rounds)
    for frame in frames.values():
        yield from _searches(frame, targets, settings, detector, rounds)
    nested = SearchLoop(replace(settings, planner="base", fovea="multiscale"), detector)
    looks = [
        nested.search(frames[_PAPER_SIZE], targets[0]).fixations for _ in range(rounds // 4 + 2)
    ]
    fixation_ms = float(np.median([look.ms for search in looks[1:] for look in search]))
    yield frame_row("base-multiscale", frames[_PAPER_SIZE], 7 * fixation_ms) | {
        "fixation_ms": fixation_ms
    }
    if importlib.util.find_spec("rclpy") is None:
        _log.warning("rclpy is missing, so the nodes are not timed")
        return
    from gaze_search.bench.speed_nodes import time_camera, time_searches

    loop = SearchLoop(settings, detector, sensor=load_sensor(settings, detector))
    for size in ((640, 480), (1920, 1080)):
        yield from time_searches(frames[size], targets, loop, rounds)
    yield from time_camera(frames[1920, 1080], targets[-1], settings, rounds)


def _parts(frame: Pixels, settings: Settings, rounds: int) -> Iterator[Row]:
    size = np.array(frame.shape[1::-1], np.float64)
    x, y = size / 2
    foveas: dict[str, Callable[[], object]] = {
        "laplacian": partial(LaplacianFovea(settings.eta).foveate, frame, x, y),
        "laplacian-plain": partial(plain_foveate, frame, x, y, settings.eta),
    }
    yield from compared(frame, foveas, rounds)
    generator = np.random.default_rng(0)
    sides = generator.uniform(0.02, 0.5, (100, 2)) * size
    corners = generator.uniform(size=(100, 2)) * (size - sides)
    detections = np.hstack([corners, corners + sides]), generator.dirichlet(np.full(80, 0.1), 100)
    beta = np.ones((ROWS, COLUMNS, 80))
    fusers: dict[str, Callable[[], object]] = {
        "fuse-100": partial(kaplan_update, beta, *detections, *size),
        "fuse-100-plain": partial(plain_kaplan, beta, *detections, *size),
    }
    yield from compared(frame, fusers, rounds)


def _searches(
    frame: Pixels,
    targets: Sequence[str],
    settings: Settings,
    detector: NetworkDetector,
    rounds: int,
) -> Iterator[Row]:
    methods: list[Method] = [Ours(settings, detector)]
    if is_yolo(settings.detector):
        names = dict.fromkeys(("full-640", "full-640-openvino", f"full-{frame.shape[1]}-openvino"))
        shape = frame.shape[0], frame.shape[1]
        methods += [make_peer(name, settings, detector, shape) for name in names]
    runs = [
        [method.search(frame, targets, settings.needed_confidence()) for method in methods]
        for _ in range(rounds // 4 + 1)
    ]
    medians = np.median(
        [[np.mean([a.ms for a in answers]) for answers in run] for run in runs], axis=0
    )
    rows = [
        frame_row(method.name, frame, float(ms)) | {"time_ratio": float(ms / medians[0])}
        for method, ms in zip(methods, medians, strict=True)
    ]
    ours = [answer for run in runs for answer in run[0]]
    rows[0]["fixation_ms"] = float(medians[0] / np.mean([answer.fixations for answer in ours]))
    rows[0]["overhead_share"] = float(
        np.median([1 - answer.forward_ms / answer.ms for answer in ours])
    )
    yield from rows
