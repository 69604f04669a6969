"""How our programs end: grep's exit statuses, and one line in place of a traceback."""

import contextlib
import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable

from gaze_search.errors import GazeSearchError, first_line

FOUND, NOT_FOUND, FAILED = 0, 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_GRACE_SECONDS = 1.2
_interrupted = threading.Event()


def complain(error: BaseException | str) -> None:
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
    except Exception as error:
        if _interrupted.is_set():  # An import or a worker that Ctrl-C broke fails in its own way.
            return INTERRUPTED
        if isinstance(error, GazeSearchError):
            complain(error)
        elif isinstance(error, OSError):
            complain(
                f"{error.filename}: {first_line(error)}" if error.filename else first_line(error)
            )
        elif isinstance(error, MemoryError):
            complain("out of memory; close other programs, or give it less at once")
        else:
            log.exception("this is a bug; please report it")
        return FAILED  # Python's own status for a crash is 1, which would read as "not found".


def end_promptly_on_signals() -> None:
    """Make Ctrl-C and SIGTERM end this process and its workers soon, whatever they are doing.

    The program gets a KeyboardInterrupt to clean up with. But Python raises it only between
    calls into C, and some libraries swallow it, so a thread ends what has not ended by then.
    """
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)

    def interrupt(*_: object) -> None:
        if not _interrupted.is_set():  # A second Ctrl-C would break the cleaning up.
            _interrupted.set()
            # Threads, finalisers and pools all complain of having been stopped.
            sys.unraisablehook, threading.excepthook = lambda _: None, lambda _: None
            warnings.simplefilter("ignore")
            raise KeyboardInterrupt

    def watch() -> None:
        while os.read(reader, 1)[0] not in _SIGNALS:
            pass
        deadline = time.monotonic() + _GRACE_SECONDS
        import psutil

        time.sleep(max(deadline - time.monotonic(), 0))
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
        os._exit(INTERRUPTED)

    for number in _SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # As for a script's background job.
            signal.signal(number, interrupt)
    threading.Thread(target=watch, daemon=True).start()
