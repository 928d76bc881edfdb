from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Self

from pydantic import Field, model_validator

from remedy.common.errors import TaskError
from remedy.common.time_limits import matching
from remedy.formats.config.lines import replaced
from remedy.node.outcomes import Planned, Result
from remedy.node.view import View
from remedy.resources.shared.file_parameters import EditResource, Encoding, Pattern, check_groups, encoded
from remedy.resources.types import Str


class Replace(EditResource):
    """```yaml
    - replace: {path: /etc/fstab, regexp: '^([^#].*\\sswap\\s.*)$', replace: '# \\1'}
    ```

    Replaces every match of a pattern in a file. All other bytes stay, and so does CRLF unless a pattern
    names `\\r`. Write the pattern so that it does not find its own result. `register` gets `msg` and
    `backup_file`.
    """

    regexp: Pattern = Field(description="`^` and `$` match at each line; `.` stops at a line's end.")
    replace: Str = Field("", description="It may use the groups: `\\1`, `\\g<name>`.")
    after: Pattern | None = Field(None, description="Only past the first match of this; `.` spans lines.")
    before: Pattern | None = Field(
        None, description="Only up to the last match of this; with `after`, up to the next."
    )
    encoding: Encoding = Field("utf-8", description="The file's, where a pattern or `replace` is not ASCII.")

    @model_validator(mode="after")
    def _groups_fit(self) -> Self:
        check_groups(self.regexp, self.replace, "replace")
        return self

    def plan(self, node: View) -> Iterator[Planned]:
        file = self.file(node)
        if not file.exists:
            raise TaskError(f"{self.path} does not exist")
        try:
            before = file.content.decode(self.encoding, "surrogateescape")
        except UnicodeError as error:
            raise TaskError(f"{self.path} is not {self.encoding}: {error}") from None
        if encoded(before, self.encoding) != file.content:
            raise TaskError(f"{self.path} would not keep its other bytes as {self.encoding}")
        edges = (self.after, self.before)
        patterns = [re.compile(self.regexp, re.M), *(re.compile(each, re.S) for each in edges if each)]
        after, count = matching(patterns, before, replaced, before, self.regexp, self.replace, *edges)
        yield from self.save(file, encoded(after, self.encoding), f"{count} replacements made")
        yield Result(values={"rc": 0})


RESOURCE = Replace
