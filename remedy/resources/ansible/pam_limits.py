from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from remedy.formats.config.limits_conf import PRIORITIES, amount, limits_of, with_new_limit, with_value
from remedy.node.outcomes import Finding, Note, Planned, Problem
from remedy.node.paths import AS_FOUND, NodePath
from remedy.node.reads import Read, bytes_of
from remedy.node.view import View
from remedy.resources.base import Resource
from remedy.resources.shared.drop_ins import drop_in_reads, drop_ins
from remedy.resources.shared.expansion import located
from remedy.resources.shared.file_parameters import ContentResource
from remedy.resources.shared.texts import settings_text
from remedy.resources.types import Line, LineOrEmpty

MAIN_FILE = "/etc/security/limits.conf"
FOLDERS = ("/etc/security/limits.d",)

Item = Literal[
    "as", "chroot", "core", "cpu", "data", "fsize", "locks", "maxlogins", "maxsyslogins", "memlock",
    "msgqueue", "nice", "nofile", "nproc", "priority", "rss", "rtprio", "sigpending", "stack",
]  # fmt: skip


def _field(text: str) -> str:
    if re.search(r"[\s#]", text):
        raise ValueError("must be one word, without #")
    return text


Word = Annotated[Line, AfterValidator(_field)]


class PamLimits(Resource):
    """```yaml
    - pam_limits: {domain: "*", limit_type: "-", limit_item: memlock, value: unlimited}
    ```

    Sets a limit for new logins. `unlimited`, `infinity` and `-1` are one value. The task fails if a line that
    PAM reads later sets the same limit of the same domain otherwise. Running sessions, systemd's services and
    containers do not take their limits from these files, and on Debian `*` leaves out root. A file with
    lines that end in CR alone is not edited, since PAM reads it as one line, and a line behind a BOM
    does not count.
    """

    domain: Word = Field(description="A user, `@group`, `*`, or a range of ids.")
    limit_type: Literal["soft", "hard", "-"] = Field(description="`-` is both.")
    limit_item: Item = Field(description="The limit.")
    value: Word = Field(
        description="A number, in the unit that limits.conf has for the item, or `unlimited`."
    )
    dest: Line = Field(MAIN_FILE, description="Made where it is missing.")
    use_max: bool = Field(False, description="Keep a larger value that is in the file.")
    use_min: bool = Field(False, description="Keep a smaller value that is in the file.")
    comment: LineOrEmpty = Field("", description="Ends a line that is written.")
    backup: bool = Field(False, description="Keep the old content beside the file, as `NAME.DIGEST~`.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.use_max and self.use_min:
            raise ValueError("give use_max or use_min, not both")
        wanted = amount(self.limit_item, self.value)
        if self.limit_item in PRIORITIES:
            if wanted is None or not -20 <= wanted <= 19:
                raise ValueError(f"the value of {self.limit_item} is from -20 to 19")
        elif self.limit_item != "chroot" and (wanted is None or wanted < 0):
            raise ValueError(f"the value of {self.limit_item} is a whole number from 0, or unlimited")
        return self

    def _file(self, node: View) -> NodePath:
        return NodePath(node, located(node, self.dest))

    def reads(self, node: View) -> Iterator[Read[Any]]:
        yield from (self._file(node).read, NodePath(node, MAIN_FILE).read)
        yield from drop_in_reads(node, FOLDERS)

    def plan(self, node: View) -> Iterator[Planned]:
        file = self._file(node)
        found = limits_of(text := settings_text(file), self.domain, self.limit_item)
        if own := [each for each in found if each.type == self.limit_type]:
            wrong = [each for each in own if not self._accepts(each.value)]
            text = with_value(text, wrong, self.value, self.comment)
        else:
            fields = self.domain, self.limit_type, self.limit_item, self.value
            text = with_new_limit(text, fields, self.comment)
        yield from ContentResource(backup=self.backup).write(file, bytes_of(text), AS_FOUND)
        # An audit verifies nothing that is still to be written, and should say this too.
        yield from map(Note, self._overrides(node))

    def verify(self, node: View) -> Iterator[Finding]:
        node.load(self.reads(node))
        yield from map(Problem, self._overrides(node))

    def _accepts(self, value: str) -> bool:
        found, wanted = amount(self.limit_item, value), amount(self.limit_item, self.value)
        if found is None or wanted is None:
            return value == self.value
        return found == wanted or (self.use_max if found > wanted else self.use_min)

    def _overrides(self, node: View) -> Iterator[str]:
        order = [NodePath(node, MAIN_FILE), *drop_ins(node, FOLDERS)]
        own = self._file(node).target
        if all(each.target != own for each in order):
            return
        last = {
            side: (file, limit)
            for file in order
            for limit in limits_of(file.text, self.domain, self.limit_item)
            for side in _sides(limit.type)
            if side in _sides(self.limit_type)
        }
        for file, limit in dict.fromkeys(last.values()):
            # The task's own line differs only where a later task has set it again.
            if not self._accepts(limit.value) and (file.target, limit.type) != (own, self.limit_type):
                yield (
                    f"{file.read.path}:{limit.line + 1} is read later, and sets {self.limit_item} of "
                    f"{self.domain} to {limit.value}; change that line, or use a dest that is read after it"
                )


def _sides(limit_type: str) -> tuple[str, ...]:
    return ("soft", "hard") if limit_type == "-" else (limit_type,)


RESOURCE = PamLimits
