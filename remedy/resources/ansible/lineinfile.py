from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AliasChoices, Field, model_validator

from remedy.common.time_limits import matching
from remedy.formats.config.lines import Anchor, with_line, without_lines
from remedy.node.outcomes import Planned, Result
from remedy.node.paths import NodePath
from remedy.node.reads import bytes_of
from remedy.node.view import View
from remedy.resources.shared.file_parameters import InsertResource, Pattern, check_groups
from remedy.resources.types import AnyCase, Str

T = TypeVar("T")


class LineInFile(InsertResource):
    """```yaml
    - lineinfile: {path: /etc/nccl.conf, regexp: "^NCCL_DEBUG=", line: NCCL_DEBUG=WARN, create: true}
    ```

    Makes sure that one line is in a file, or is not. All other bytes, and the line ends, stay. `register`
    gets `msg`, `backup` and, with `state: absent`, `found`.
    """

    line: Str | None = Field(None, validation_alias=AliasChoices("line", "value"), description="The line.")
    regexp: Pattern | None = Field(
        None,
        validation_alias=AliasChoices("regexp", "regex"),
        description="Finds the lines to replace or remove.",
    )
    search_string: Str | None = Field(None, description="As `regexp`, but literal text.")
    state: Annotated[Literal["present", "absent"], AnyCase] = Field(
        "present", description="`present` replaces the last line found; `absent` removes all."
    )
    backrefs: bool = Field(
        False, description="`line` may use the groups of `regexp`; with no match, nothing is added."
    )
    firstmatch: bool = Field(False, description="Take the first line found instead of the last.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.regexp is not None and self.search_string is not None:
            raise ValueError("give regexp or search_string, not both")
        if self.line is None and (self.state == "present" or self._pattern is None):
            raise ValueError(
                "line is required" if self.state == "present" else "give line, regexp or search_string"
            )
        if self.backrefs and self.state == "present":
            if self.regexp is None:
                raise ValueError("backrefs needs regexp")
            check_groups(self.regexp, self.line or "", "line")
        return self

    @property
    def _pattern(self) -> re.Pattern[str] | None:
        source = self.regexp if self.search_string is None else re.escape(self.search_string)
        return None if source is None else re.compile(source)

    def _edited(self, file: NodePath, edit: Callable[..., T], *arguments: object) -> T:
        text, patterns = self.text_of(file), [*filter(None, [self._pattern]), *self.anchor_patterns]
        return matching(patterns, text, edit, text, *arguments, by_line=True)

    def plan(self, node: View) -> Iterator[Planned]:
        file = self.file(node)
        if self.state == "present":
            anchor = Anchor(after=self.insertafter, before=self.insertbefore, first_match=self.firstmatch)
            text, found = self._edited(file, with_line, self.line or "", self._pattern, anchor, self.backrefs)
            if text or file.exists:
                yield from self.save(file, bytes_of(text), "line replaced" if found else "line added")
        elif file.exists:
            text, count = self._edited(file, without_lines, self._pattern or self.line or "")
            yield from self.save(file, bytes_of(text), f"{count} line(s) removed")
            yield Result(values={"found": count})
        else:
            yield Result(values={"msg": "file not present"})


RESOURCE = LineInFile
