"""Threads for nodes, and the few places where they wait for each other."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

from remedy.common.errors import InputError, TaskError

T = TypeVar("T")

Position = tuple[float, ...]  # a place in a play; later places compare greater
FINISHED: Position = (math.inf,)


class Scheduler:
    """At most `forks` nodes work at a time. One that waits for others lends out its slot meanwhile."""

    def __init__(self, forks: int) -> None:
        self.forks = forks
        self.interrupted = False
        self._slots = threading.Semaphore(forks)
        self._own = threading.local()
        self._lock = threading.Lock()
        self._shared: dict[Hashable, Future[Any]] = {}

    def each(
        self, names: Sequence[str], work: Callable[[str], None], on_interrupt: Callable[[], None]
    ) -> None:
        """Runs `work` for every name. The first Ctrl-C tells it to wind up; a second one is raised."""
        faults: list[BaseException] = []
        done = threading.Event()

        def in_slot(name: str) -> None:
            self._own.has_slot = True
            try:
                work(name)
            except BaseException as fault:
                faults.append(fault)
            finally:
                self._slots.release()

        def dispatch() -> None:
            try:
                threads = []
                for name in names:
                    self._slots.acquire()
                    threads.append(threading.Thread(target=in_slot, args=(name,), daemon=True))
                    threads[-1].start()
                for thread in threads:
                    thread.join()
            except BaseException as fault:
                faults.append(fault)
            finally:
                done.set()

        threading.Thread(target=dispatch, daemon=True).start()
        try:
            done.wait()
        except KeyboardInterrupt:
            self.interrupted = True
            on_interrupt()
            done.wait()
        if faults:
            raise faults[0]

    @contextmanager
    def idle(self) -> Iterator[None]:
        if not getattr(self._own, "has_slot", False):
            yield
            return
        self._own.has_slot = False
        self._slots.release()
        try:
            yield
        finally:
            self._slots.acquire()
            self._own.has_slot = True

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        while True:
            with self._lock:
                first = key not in self._shared
                future: Future[T] = self._shared.setdefault(key, Future()) if first else self._shared[key]
            if first:
                self._compute(key, future, compute)
            elif not future.done():
                with self.idle():
                    future.exception()
            error = future.exception()
            if error is None:
                return future.result()
            if first or isinstance(error, TaskError | InputError):
                raise error.with_traceback(error.__traceback__ if first else None)

    def _compute(self, key: Hashable, future: Future[T], compute: Callable[[], T]) -> None:
        try:
            future.set_result(compute())
        except BaseException as error:
            if not isinstance(error, TaskError | InputError):
                with self._lock:  # the asking node's own trouble, so the next one tries again
                    del self._shared[key]
            future.set_exception(error)


class Cohort:
    """The nodes that go through a play together, and how far each has come.

    Waits cannot deadlock: a node waits only for a position that it has reached itself, or for a node before
    it in the cohort. They end, because all that the awaited node does has a deadline.
    """

    def __init__(self, scheduler: Scheduler, names: Sequence[str], tolerated: int | None) -> None:
        self.scheduler = scheduler
        self.names = names
        self.tolerated = tolerated  # how many may fail before the rest stop
        self.failed: list[str] = []
        self.published: dict[Position, Any] = {}
        self._reached: dict[str, Position] = dict.fromkeys(names, ())
        self._waiting: dict[str, dict[Position, threading.Event]] = {}
        self._lock = threading.Lock()

    def __contains__(self, name: str) -> bool:
        return name in self._reached

    @property
    def abandoned(self) -> bool:
        return self.tolerated is not None and len(self.failed) > self.tolerated

    def reach(self, name: str, position: Position) -> None:
        with self._lock:
            self._reached[name] = position
            waiting = self._waiting.get(name, {})
            for awaited in [awaited for awaited in waiting if awaited <= position]:
                waiting.pop(awaited).set()

    def wait_for(self, name: str, position: Position) -> None:
        with self._lock:
            if self._reached.get(name, FINISHED) >= position:
                return
            event = self._waiting.setdefault(name, {}).setdefault(position, threading.Event())
        with self.scheduler.idle():
            event.wait()

    def meet(self, position: Position) -> bool:
        """Whether the cohort goes on. All get one answer, or a quick node's failure would stop a slow one."""

        def wait_for_all() -> bool:
            for name in self.names:
                self.wait_for(name, position)
            return not self.abandoned

        return self.scheduler.once((self, position), wait_for_all)
