"""Strategies that damage a good file, and a full disk."""

import contextlib
import copy
import resource

from hypothesis import strategies as st

_SCRAPS = [
    *(b"", b"\0", b"\xff" * 4, b"\x7f\xff\xff\xff", b"\n", b"\r", b",", b";", b'"', b"-", b"#"),
    *(b"9" * 30, b"1e999", b"nan", b"[", b"{", b": ", b"!!set ", b"!!int ", b"*a", b"2020-13-45"),
]
_VALUES = [None, True, -1, 0, 1.5, 10**9, 10**400, float("nan"), float("inf"), "", "x", "\0", "/"]
_VALUES += [[], [[]], [1, 2], {}, {"a": 1}]


@st.composite
def damaged_bytes(draw, good):
    data = bytearray(good)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        scrap = draw(st.sampled_from(_SCRAPS) | st.binary(max_size=4))
        data[start : start + draw(st.sampled_from([len(scrap)] * 3 + [0, 9, len(data)]))] = scrap
    return bytes(data)


@st.composite
def damaged_document(draw, good):
    """Replace or delete one value of a JSON-like document."""
    root = [copy.deepcopy(good)]
    parent, key = draw(st.sampled_from(list(_places(root))))
    if parent is not root and not draw(st.integers(0, 4)):
        del parent[key]
    else:
        parent[key] = draw(st.sampled_from(_VALUES))
    return root[0]


def _places(value):
    for key in value if isinstance(value, dict) else range(min(len(value), 4)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


@contextlib.contextmanager
def room_for(size):
    """Make every write fail once its file has `size` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
