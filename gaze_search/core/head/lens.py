"""A camera's optics: pixels to rays and back. Pixel centres lie at +0.5, as in boxes."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numba import njit

from gaze_search.core.arrays import Floats

NO_DISTORTION = (0.0,) * 8


class Lens(NamedTuple):
    """A pinhole with OpenCV's distortion. Rays are optical: x right, y down, z forward."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = NO_DISTORTION
    """k1, k2, p1, p2, k3 to k6; for a fisheye, its four coefficients and zeros."""
    is_fisheye: bool = False

    @classmethod
    def ideal(cls, width: int, height: int, degrees: float) -> "Lens":
        """Return an undistorted lens that sees `degrees` across the image's width."""
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(width, height, focal, focal, width / 2, height / 2)

    def turned(self, quarters: int) -> "Lens":
        """Return the lens of the image after that many clockwise quarter turns."""
        lens = self
        for _ in range(quarters % 4):
            width, height, fx, fy, cx, cy, terms, is_fisheye = lens
            if not is_fisheye:
                terms = (*terms[:2], terms[3], -terms[2], *terms[4:])
            lens = Lens(height, width, fy, fx, height - cy, cx, terms, is_fisheye)
        return lens

    def rays(self, pixels: Floats) -> Floats:
        """Return rays (n, 3), with z = 1, through pixels (n, 2)."""
        bent = (np.asarray(pixels, np.float64) - (self.cx, self.cy)) / (self.fx, self.fy)
        return _straightened(bent, np.array(self.distortion, np.float64), self.is_fisheye)

    def pixels(self, rays: Floats) -> Floats:
        """Return the pixels (n, 2) of rays (n, 3); NaN behind the camera."""
        terms = np.array(self.distortion, np.float64)
        bent = _bent(np.ascontiguousarray(rays, np.float64), terms, self.is_fisheye, _reach(self))
        return bent * (self.fx, self.fy) + (self.cx, self.cy)

    def field_of_view(self) -> tuple[float, float]:
        """Return the radians seen across and down, through the principal point."""
        edges = [(0, self.cy), (self.width, self.cy), (self.cx, 0), (self.cx, self.height)]
        angles = np.arctan(self.rays(np.array(edges)))
        return float(angles[1, 0] - angles[0, 0]), float(angles[3, 1] - angles[2, 1])


@functools.lru_cache(16)
def _reach(lens: Lens) -> float:
    """Return how far from the axis the image's corners see; beyond, a polynomial folds back."""
    corners = [(x, y) for x in (0, lens.width) for y in (0, lens.height)]
    return float(np.hypot(*lens.rays(np.array(corners))[:, :2].T).max())


@njit(cache=True, inline="always")
def _distort(x: float, y: float, d: Floats, is_fisheye: bool) -> tuple[float, float]:
    r2 = x * x + y * y
    if is_fisheye:
        radius = max(math.sqrt(r2), 1e-12)
        angle = math.atan(radius)
        a2 = angle * angle
        scale = angle * (1 + a2 * (d[0] + a2 * (d[1] + a2 * (d[2] + a2 * d[3])))) / radius
        return x * scale, y * scale
    scale = (1 + r2 * (d[0] + r2 * (d[1] + r2 * d[4]))) / (
        1 + r2 * (d[5] + r2 * (d[6] + r2 * d[7]))
    )
    return (
        x * scale + 2 * d[2] * x * y + d[3] * (r2 + 2 * x * x),
        y * scale + 2 * d[3] * x * y + d[2] * (r2 + 2 * y * y),
    )


@njit(cache=True)
def _bent(rays: Floats, terms: Floats, is_fisheye: bool, reach: float) -> Floats:
    points = np.full((len(rays), 2), np.nan)
    for index in range(len(rays)):
        if rays[index, 2] > 1e-3:
            x, y = rays[index, 0] / rays[index, 2], rays[index, 1] / rays[index, 2]
            beyond = max(math.sqrt(x * x + y * y) / reach, 1.0)
            x, y = _distort(x / beyond, y / beyond, terms, is_fisheye)
            points[index, 0], points[index, 1] = x * beyond, y * beyond
    return points


@njit(cache=True)
def _straightened(bent: Floats, terms: Floats, is_fisheye: bool) -> Floats:
    """Invert the distortion by Newton's method; OpenCV's five steps miss a wide lens's corners."""
    rays, h = np.ones((len(bent), 3)), 1e-6
    for index in range(len(bent)):
        u, v = bent[index, 0], bent[index, 1]
        x, y = 0.5 * u, 0.5 * v
        for _ in range(30):
            a, b = _distort(x, y, terms, is_fisheye)
            ax, bx = _distort(x + h, y, terms, is_fisheye)
            ay, by = _distort(x, y + h, terms, is_fisheye)
            determinant = ((ax - a) * (by - b) - (ay - a) * (bx - b)) / h
            # Near a fold, the model has no ray for this pixel; the nearest one serves.
            if abs(u - a) + abs(v - b) < 1e-10 or determinant < 1e-3 * h:
                break
            dx = ((by - b) * (u - a) - (ay - a) * (v - b)) / determinant
            dy = ((ax - a) * (v - b) - (bx - b) * (u - a)) / determinant
            damping = min(1.0, 0.3 * (1 + abs(x) + abs(y)) / (abs(dx) + abs(dy)))
            x, y = x + damping * dx, y + damping * dy
        rays[index, 0], rays[index, 1] = x, y
    return rays
