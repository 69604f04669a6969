"""`bench speed`: each part beside its reference, taking turns so that noise hits both alike."""

import importlib.util
import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from gaze_search.bench.methods import Method, Ours, make_peer
from gaze_search.bench.references import plain_foveate, plain_kaplan
from gaze_search.bench.table import Row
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
    yield _row("base-multiscale", frames[_PAPER_SIZE], 7 * fixation_ms) | {
        "fixation_ms": fixation_ms
    }
    if importlib.util.find_spec("rclpy") is None:
        _log.warning("rclpy is missing, so the nodes are not timed")
        return
    for size in ((640, 480), (1920, 1080)):
        yield from _nodes(
            frames[size],
            targets,
            SearchLoop(settings, detector, sensor=load_sensor(settings, detector)),
            rounds,
        )


def _row(method: str, frame: Pixels, ms: float) -> Row:
    return {"method": method, "frame": f"{frame.shape[1]}x{frame.shape[0]}", "ms": ms}


def _compared(
    frame: Pixels, jobs: dict[str, Callable[[], object]], rounds: int, count: int = 1
) -> Iterator[Row]:
    """Yield each job's median time over `count`, and its ratio to the first job's."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - started)
    medians = [1e3 * float(np.median(own[1:])) / count for own in seconds.values()]
    for name, ms in zip(jobs, medians, strict=True):
        yield _row(name, frame, ms) | {"time_ratio": ms / medians[0]}


def _parts(frame: Pixels, settings: Settings, rounds: int) -> Iterator[Row]:
    size = np.array(frame.shape[1::-1], np.float64)
    x, y = size / 2
    foveas: dict[str, Callable[[], object]] = {
        "laplacian": partial(LaplacianFovea(settings.eta).foveate, frame, x, y),
        "laplacian-plain": partial(plain_foveate, frame, x, y, settings.eta),
    }
    yield from _compared(frame, foveas, rounds)
    generator = np.random.default_rng(0)
    sides = generator.uniform(0.02, 0.5, (100, 2)) * size
    corners = generator.uniform(size=(100, 2)) * (size - sides)
    detections = np.hstack([corners, corners + sides]), generator.dirichlet(np.full(80, 0.1), 100)
    beta = np.ones((ROWS, COLUMNS, 80))
    fusers: dict[str, Callable[[], object]] = {
        "fuse-100": partial(kaplan_update, beta, *detections, *size),
        "fuse-100-plain": partial(plain_kaplan, beta, *detections, *size),
    }
    yield from _compared(frame, fusers, rounds)


def _searches(
    frame: Pixels,
    targets: Sequence[str],
    settings: Settings,
    detector: NetworkDetector,
    rounds: int,
) -> Iterator[Row]:
    methods: list[Method] = [Ours(settings, detector)]
    if is_yolo(settings.detector):
        device = "cuda" if detector.runtime.name == "cuda" else "cpu"
        names = dict.fromkeys(("full-640", "full-640-openvino", f"full-{frame.shape[1]}-openvino"))
        shape = frame.shape[0], frame.shape[1]
        methods += [make_peer(name, settings, detector.classes, shape, device) for name in names]
    runs = [
        [method.search(frame, targets, settings.threshold) for method in methods]
        for _ in range(rounds // 4 + 1)
    ]
    medians = np.median(
        [[np.mean([a.ms for a in answers]) for answers in run] for run in runs], axis=0
    )
    rows = [
        _row(method.name, frame, float(ms)) | {"time_ratio": float(ms / medians[0])}
        for method, ms in zip(methods, medians, strict=True)
    ]
    ours = [answer for run in runs for answer in run[0]]
    rows[0]["fixation_ms"] = float(medians[0] / np.mean([answer.fixations for answer in ours]))
    rows[0]["overhead_share"] = float(
        np.median([1 - answer.forward_ms / answer.ms for answer in ours])
    )
    yield from rows


def _nodes(frame: Pixels, targets: Sequence[str], loop: SearchLoop, rounds: int) -> Iterator[Row]:
    """Time from a client's request to its answer, on a frame that the camera has published."""
    from gaze_search.nodes import graph, supervisor
    from gaze_search.nodes.client import GazeClient

    def each(find: Callable[[str], object]) -> Callable[[], object]:
        return lambda: [find(target) for target in targets]

    jobs = {"in-process": each(partial(loop.search, frame))}
    with ExitStack() as stack:
        source = Path(stack.enter_context(tempfile.TemporaryDirectory()), "frame.bmp")
        Image.fromarray(frame).save(source)
        for name, composed in (("nodes-composed", True), ("nodes-separate", False)):
            # A namespace of its own keeps the benchmark off a robot's topics.
            namespace = f"bench_{os.getpid()}_{composed}_{len(frame)}"
            given = {
                "source": source,
                "composed": composed,
                "namespace": namespace,
                "log_level": "warn",
            }
            stack.enter_context(
                supervisor.running(graph.search_graph(asdict(loop.settings) | given), quiet=True)
            )
            jobs[name] = each(partial(stack.enter_context(GazeClient(namespace)).find, timeout=120))
        yield from _compared(frame, jobs, rounds, len(targets))
