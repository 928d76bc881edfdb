from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal, Self

from pydantic import AliasChoices, Field, model_validator

from remedy.common.errors import TaskError
from remedy.common.time_limits import matching
from remedy.formats.config.lines import Anchor, MarkerError, with_block, without_block
from remedy.node.outcomes import Planned
from remedy.node.reads import bytes_of
from remedy.node.view import View
from remedy.resources.shared.file_parameters import InsertResource
from remedy.resources.types import AnyCase, Line, Str


class BlockInFile(InsertResource):
    """```yaml
    - blockinfile:
        path: /etc/ssh/ssh_config
        marker: "# {mark} training peers"
        block: |
          Host node*
            ServerAliveInterval 30
    ```

    Keeps some lines between two marker lines. All other bytes, and the line ends, stay. A marker that has
    lost its partner fails the task, since the block's end is then unknown. `register` gets `msg` and
    `backup_file`.
    """

    block: Str = Field(
        "",
        validation_alias=AliasChoices("block", "content"),
        description="The lines. None removes the block.",
    )
    state: Annotated[Literal["present", "absent"], AnyCase] = Field(
        "present", description="`absent` removes the block with its markers."
    )
    marker: Line = Field(
        "# {mark} ANSIBLE MANAGED BLOCK", description="Give each block of a file a marker of its own."
    )
    marker_begin: Str = Field("BEGIN", description="`{mark}` in the first marker.")
    marker_end: Str = Field("END", description="`{mark}` in the second marker.")
    prepend_newline: bool = Field(False, description="Keep a blank line before the block.")
    append_newline: bool = Field(False, description="Keep a blank line after the block.")

    @model_validator(mode="after")
    def _markers_stand_out(self) -> Self:
        begin, end = self._markers
        if begin == end:
            raise ValueError("marker needs {mark}, with a marker_begin and a marker_end that differ")
        if {"\n", "\r"} & set(begin + end):
            raise ValueError("a marker is one line")
        if {begin, end} & set(self.block.splitlines()):
            raise ValueError("block holds one of its own markers; they are added for you")
        return self

    @property
    def _markers(self) -> tuple[str, str]:
        begin, end = (self.marker.replace("{mark}", mark) for mark in (self.marker_begin, self.marker_end))
        return begin, end

    def plan(self, node: View) -> Iterator[Planned]:
        file = self.file(node)
        if self.state == "absent" and not file.exists:
            return
        try:
            if self.state == "present" and self.block:
                anchor = Anchor(after=self.insertafter, before=self.insertbefore, across_lines=True)
                edit = partial(with_block, blank_before=self.prepend_newline, blank_after=self.append_newline)
                found = self.text_of(file)
                text = matching(self.anchor_patterns, found, edit, found, self.block, self._markers, anchor)
                said = "Block inserted" if file.exists else "File created"
            else:
                text, said = without_block(self.text_of(file), self._markers), "Block removed"
        except MarkerError as error:
            raise TaskError(f"{self.path}: {error}; mend that by hand") from None
        yield from self.save(file, bytes_of(text), said)


RESOURCE = BlockInFile
