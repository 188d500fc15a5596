"""The message that explains a pause for compiling."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_PATIENCE_SECONDS = 1.0
_MESSAGE = "gpugraph is compiling kernels for their first use. Later runs load them from disk."


class _Notice:
    def __init__(self) -> None:
        self.seconds, self.is_given = 0.0, False

    def _give(self) -> None:
        if not self.is_given:
            self.is_given = True
            logging.getLogger("gpugraph").warning(_MESSAGE)

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Time a compilation, and log the message once all together have taken a second."""
        start = time.perf_counter()
        timer = threading.Timer(_PATIENCE_SECONDS - self.seconds, self._give)
        with suppress(RuntimeError):  # the system allows no more threads
            timer.start()
        try:
            yield
        finally:
            timer.cancel()
            self.seconds += time.perf_counter() - start


compiling = _Notice().timing
