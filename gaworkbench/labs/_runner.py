"""Runs the lab's work off the notebook's thread, so that a new request can replace a run in progress."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from numba.core import event


class Runner:
    """One thread, and a queue in which a job gives way to any later job of its kind."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self._on_error = on_error
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="lab")
        self._tickets: dict[str, object] = {}
        self._last: Future[None] | None = None

    def submit(self, kind: str, job: Callable[[Callable[[], bool]], None], *, is_awaited: bool = True) -> None:
        """Queue `job(is_replaced)`; a long job asks `is_replaced()` as it goes."""
        self._tickets[kind] = ticket = object()

        def is_replaced() -> bool:
            return self._tickets.get(kind) is not ticket or not threading.main_thread().is_alive()

        def work() -> None:
            try:
                if not is_replaced():
                    job(is_replaced)
            except Exception as error:  # Jupyter would show nothing of it.
                self._on_error(error)

        future = self._thread.submit(work)
        if is_awaited:
            self._last = future

    def wait(self) -> None:
        """Return when no awaited job is running or queued."""
        while self._last and not self._last.done():
            self._last.result()

    def close(self) -> None:
        self._tickets.clear()
        self._thread.shutdown(wait=False)


class OnCompile(event.Listener):
    """Calls back when numba starts to compile, and not when it loads from its cache."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self.callback = callback

    def on_start(self, event: Any) -> None:
        self.callback()

    def on_end(self, event: Any) -> None:
        pass
