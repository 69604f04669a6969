"""Checks on what a message holds. Compiled code trusts its arrays, so nothing passes unchecked.

Each returns its value, or raises a ValueError that `reading` turns into a MessageError.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from safetensors import SafetensorError

from gaze_search.errors import MessageError, first_line

MAX_ROWS = 20_000
"""Of classes, and of detections or candidates."""
MAX_TARGET_LENGTH = 200
_LARGEST = 1e9
_LAST_STAMP = 2**31 * 10**9 - 1


@contextmanager
def reading(topic: str, size: int, limit: int) -> Iterator[None]:
    """Refuse a message that is too large, or whose reading fails.

    Raises:
        MessageError: With the topic and the cause.
    """
    try:
        if size > limit:
            raise ValueError(f"its {size} bytes pass the limit of {limit}")
        yield
    except (SafetensorError, LookupError, TypeError, ValueError, OSError, RecursionError) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else first_line(error)
        raise MessageError(f"bad message on {topic}: {cause[:200]}") from error


def number(value: Any, low: float = -_LARGEST, high: float = _LARGEST) -> float:
    """Check a finite number."""
    if type(value) not in (int, float) or not low <= value <= high:
        raise ValueError(f"{value!r:.40} is not a number from {low:g} to {high:g}")
    return float(value)


def whole(value: Any, low: int = 0, high: int = 2**62) -> int:
    """Check a whole number."""
    if type(value) is not int or not low <= value <= high:
        raise ValueError(f"{value!r:.40} is not a whole number from {low} to {high}")
    return value


def stamp(value: Any) -> int:
    """Check nanoseconds that fit a header."""
    return whole(value, -_LAST_STAMP, _LAST_STAMP)


def flag(value: Any) -> bool:
    """Check a truth value."""
    if type(value) is not bool:
        raise ValueError(f"{value!r:.40} is not true or false")
    return value


def text(value: Any) -> str:
    """Check text that ROS can send on."""
    if type(value) is not str:
        raise ValueError(f"{value!r:.40} is not text")
    value.encode()  # JSON can hold half of a surrogate pair.
    return value


def items(value: Any, least: int = 0, most: int = MAX_ROWS) -> list[Any]:
    """Check a list's length."""
    if type(value) is not list or not least <= len(value) <= most:
        raise ValueError(f"{value!r:.40} is not a list of {least} to {most} items")
    return value


def numbers(value: Any, count: int) -> tuple[float, ...]:
    """Check so many finite numbers."""
    return tuple(map(number, items(value, count, count)))


def array(
    arrays: Mapping[str, NDArray[Any]],
    name: str,
    shape: tuple[int | None, ...],
    kind: DTypeLike = np.float64,
    low: float = 0,
    high: float = _LARGEST,
) -> NDArray[Any]:
    """Check an array's type, shape and range. A side of None may be up to `MAX_ROWS`."""
    values = arrays[name]
    fits = values.ndim == len(shape) and all(
        side <= MAX_ROWS if wanted is None else side == wanted
        for side, wanted in zip(values.shape, shape, strict=True)
    )
    if not fits or values.dtype != kind:
        wanted = f"{np.dtype(kind)} {shape}".replace("None", f"up to {MAX_ROWS}")
        raise ValueError(f"{name} is {values.dtype} {values.shape}, not {wanted}")
    is_bounded = values.dtype.kind in "bu" or not values.size
    if not is_bounded and not (low <= values.min() and values.max() <= high):
        raise ValueError(f"{name} has values outside {low:g} to {high:g}")
    return values
