"""Bounds the processor time of what users write: templates and regular expressions.

Nodes are threads, which nothing can stop from outside. So a template calls `Watch.check` as it goes. `re`
cannot do that, and stalls every thread, so a match that may be slow runs in a process that can be ended.
"""

from __future__ import annotations

import os
import re
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from remedy.common.backtracking import is_quick
from remedy.common.errors import NodeLost, Unsupported

if TYPE_CHECKING:
    from remedy.common.matcher import Matcher

T = TypeVar("T")

MAX_SECONDS = 10.0
SLOW_SECONDS = 0.25  # anything quicker is left to end by itself
CHECK_SECONDS = 0.05
_TURN_SECONDS = 0.5


class Limits:
    """What the threads of a run share. Like Ctrl-C, it is the whole process's."""

    def __init__(self) -> None:
        self.interrupted = False
        # What met the limit once gets less the next time, or a fleet would wait for it node after node.
        self.runaways: set[Hashable] = set()
        self.turn: tuple[object, float] = None, 0.0  # the slow template that may work, and when it last did
        self.slots = threading.Semaphore(os.cpu_count() or 1)
        self.idle: list[Matcher] = []

    def allowance(self, key: Hashable) -> float:
        return min(SLOW_SECONDS, MAX_SECONDS) if key in self.runaways else MAX_SECONDS

    def exceeded(self, key: Hashable, what: str, advice: str = "") -> Unsupported:
        self.runaways.add(key)
        return Unsupported(f"{what} is over the limit of {MAX_SECONDS:g} s of processor time{advice}")

    def heed_interrupt(self) -> None:
        if self.interrupted:
            raise NodeLost("interrupted", "interrupted")

    def end_run(self) -> None:
        self.interrupted = False
        self.runaways.clear()
        while self.idle:
            self.idle.pop().close()


limits = Limits()


class Watch(threading.local):
    """Times a thread's template. One that ends before `due` never reads the processor's clock."""

    due = 0.0
    elsewhere = 0.0  # the seconds that matchers have worked for it
    _since: float | None = None

    def start(self) -> None:
        self.due, self.elsewhere, self._since = time.monotonic() + CHECK_SECONDS, 0.0, None

    def stop(self) -> None:
        if self._since is not None and limits.turn[0] == threading.get_ident():
            limits.turn = None, 0.0

    def check(self, key: Hashable) -> None:
        if self._since is None:
            self._since = time.thread_time()
        if (spent := time.thread_time() - self._since + self.elsewhere) > limits.allowance(key):
            raise limits.exceeded(key, "the template")
        if spent > SLOW_SECONDS:
            self._take_turn()
        self.due = time.monotonic() + CHECK_SECONDS

    def _take_turn(self) -> None:
        """Threads share one processor. One at a time, the first meets the limit without waiting for all."""
        me = threading.get_ident()
        limits.heed_interrupt()
        while limits.turn[0] != me and time.monotonic() < limits.turn[1] + _TURN_SECONDS:
            time.sleep(CHECK_SECONDS)
            limits.heed_interrupt()
        limits.turn = me, time.monotonic()


watch = Watch()


def matching(
    patterns: Iterable[re.Pattern[str]],
    text: str,
    call: Callable[..., T],
    *arguments: Any,
    by_line: bool = False,
) -> T:
    """`call(*arguments)`, which tries these patterns on the text. It must be pure, and fit for pickle."""
    slow = tuple(each.pattern for each in patterns if not is_quick(each, text, by_line=by_line))
    if not slow:
        return call(*arguments)
    from remedy.common.matcher import Matcher

    with limits.slots:
        try:
            matcher = limits.idle.pop()
        except IndexError:
            matcher = Matcher()
        seconds = limits.allowance(slow) + len(text) / 2**20  # a large file takes time by any pattern
        answer = matcher.run(call, arguments, seconds, limits.heed_interrupt)
        if answer is None:
            named = " or ".join(f"'{each[:100]}'" for each in slow)
            advice = "; a repeat within a repeat, as in (a+)+, is the usual cause"
            raise limits.exceeded(slow, f"the regular expression {named}", advice)
        limits.idle.append(matcher)
    watch.elsewhere += answer.seconds
    if answer.error:
        raise answer.error
    value: T = answer.value
    return value
