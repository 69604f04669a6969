"""How our programs end: grep's exit statuses, and one line in place of a traceback."""

import logging
import os
import sys
from collections.abc import Callable

from gaze_search.errors import GazeSearchError

FOUND, NOT_FOUND, FAILED = 0, 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141


def complain(error: BaseException) -> None:
    """Print an error on standard error."""
    print(f"gaze-search: {error}", file=sys.stderr, flush=True)


def guarded(program: Callable[[], int]) -> int:
    """Run a program with our log on standard error, and return its exit status."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("gaze-search: %(message)s"))
    log = logging.getLogger("gaze_search")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        return program()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (GazeSearchError, OSError) as error:
        complain(error)
        return FAILED
    except Exception:
        # Python's own status for a crash is 1, which would read as "not found".
        log.exception("this is a bug; please report it")
        return FAILED
