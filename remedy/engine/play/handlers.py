"""Which of a play's handlers are due on a node: those that this run notified, and those still owed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from remedy.engine.host import Host
from remedy.engine.play.handler_marks import Subject, is_for, marks_among, owed_mark, subject_of
from remedy.engine.results import Failed, TaskReport
from remedy.engine.variables.layers import PlayVariables
from remedy.playbook.plays import Task


def _topics(handler: Task) -> set[str]:
    return {handler.name, *handler.listen}


def answering(handlers: Sequence[Task], topic: str) -> list[Task]:
    """Of those with one name, the last answers to it, and to a topic that they share."""
    named = [each for each in handlers if each.name == topic][-1:]
    listening = {
        each.origin if each.name == each.action else each.name: each
        for each in handlers
        if topic in each.listen
    }
    return [*named, *listening.values()]


class Handlers:
    def __init__(self, host: Host, variables: PlayVariables, notified: set[str]) -> None:
        self._host = host
        self._play = variables.play
        self._variables = variables.run
        self._subjects: dict[Task, Subject] = {}
        self._notified = notified  # running a handler may add to it
        self._roles = {""}  # the included roles that this node has come to, beside the play itself
        self._paid: set[str] = set()
        self.unsure = False  # an audit could not tell whether an include is taken

    def include(self, role: str) -> None:
        self._roles.add(role)

    def owes(self, topics: Iterable[str]) -> list[str]:
        """The marks that keep these notifications, should the run end before its handlers."""
        return [
            owed_mark(self._play, each, topic, self._subject(each))
            for topic in topics
            for each in self._likely(topic)
        ]

    def due(self, *, last: bool) -> Iterator[tuple[Task, int, int]]:
        """Each handler that is due, with its sweep and index. The caller runs it before it takes the next."""
        host, handlers, notified = self._host, self._play.handlers, self._notified
        # What an included role is owed waits for the include, which may set variables, until the play ends.
        ripe = [each for each in handlers if last or each.included_by in self._roles]
        due = self._still_owed(ripe)
        ran: set[Task] = set()
        held: set[Task] = set()
        unanswered: set[str] = set()
        # A handler may notify one that stands before it, so the list is gone through until none is due.
        for sweep in range(len(handlers)):
            for index, handler in enumerate(handlers):
                for topic in notified:
                    due.update(answers := self._answering(topic))
                    unanswered.update(() if answers or self.unsure else [topic])
                notified.clear()
                if handler in due - ran:
                    ran.add(handler)
                    shown = len(host.report.tasks)
                    yield handler, sweep, index
                    if any(report.disruptive for report in host.report.tasks[shown:]):
                        held.add(handler)  # it stays owed, for the run that has --disrupt
            if not notified and due <= ran:
                break
        if host.writes:
            done = [each for each in handlers if each in ripe or unanswered & _topics(each)]
            host.journal.settle(self._marks(done) - self._marks(held))
        if unanswered:
            self._fail(min(unanswered))

    def _subject(self, handler: Task) -> Subject:
        if handler not in self._subjects:
            inventory = self._variables.inventory.variables(self._host.name)
            self._subjects[handler] = subject_of(self._play, handler, self._variables.extra, inventory)
        return self._subjects[handler]

    def _answering(self, topic: str) -> list[Task]:
        return answering([each for each in self._play.handlers if each.included_by in self._roles], topic)

    def _likely(self, topic: str) -> list[Task]:
        """A role that is yet to be included may answer."""
        return self._answering(topic) or answering(self._play.handlers, topic)

    def _still_owed(self, ripe: Sequence[Task]) -> set[Task]:
        due, paid = set(), set()
        owed = self._host.journal.earlier_marks - self._paid
        for handler in ripe if owed else ():
            peers = [each for each in ripe if each.included_by == handler.included_by]
            for topic in _topics(handler):
                alike, unsigned = marks_among(owed, self._play, handler, topic)
                own = {mark for mark in alike if is_for(mark, self._subject(handler))}
                for mark in sorted(alike - own):
                    paid.add(mark)
                    self._host.report.notes.append(
                        f"the handler '{handler.name}' is still owed to a run with other values in -e; "
                        f"repeat that run, or remove marks/{mark} from the node's journal"
                    )
                if (own and handler in answering(peers, topic)) or (
                    unsigned and handler in self._likely(topic)
                ):
                    due.add(handler)
                    paid |= own | unsigned
        self._paid |= paid
        return due

    def _marks(self, handlers: Iterable[Task]) -> set[str]:
        marks = self._host.journal.marks
        pairs = [(each, topic) for each in handlers for topic in _topics(each)] if marks else []
        return {
            mark
            for handler, topic in pairs
            for kind in marks_among(marks, self._play, handler, topic)
            for mark in kind
            if is_for(mark, self._subject(handler))
        }

    def _fail(self, topic: str) -> None:
        handler = self._likely(topic)[0]
        cause = f"no handler answers '{topic}': the role that has one was not included on this node"
        report = TaskReport(handler.name, "failed", cause, origin=str(handler.origin))
        self._host.report.tasks.append(report)
        raise Failed(report)
