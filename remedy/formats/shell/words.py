"""A shell script as simple commands made of words that know their place. Nothing is run."""

from __future__ import annotations

import re

from msgspec import Struct, field

MAX_DEPTH = 32

# A script with CRLF is read as its author meant it.
_GAP = re.compile(r"(?:[ \t\r\ufeff]|\\\r?\n)*(?:#[^\n]*)?")
_REDIRECTION = re.compile(r"[0-9]{0,3}(<<<|<<-?|[<>]&|>>|>\||<>|[<>](?!\())|&>>?")
_PLAIN = re.compile(r"[^ \t\r\n;&|<>()'\"`$\\]+")
_PLAIN_IN_QUOTES = re.compile(r'[^"`$\\]+')
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*|[0-9@*#?$!-])|\$\{([A-Za-z_]\w*(?:\[@\])?)\}")
_ENCLOSED = {"`": re.compile(r"`(?:[^`\\]|\\.)*+`", re.S), "$'": re.compile(r"\$'(?:[^'\\]|\\.)*+'", re.S)}
_ARRAY = re.compile(r"[A-Za-z_]\w*\+?=\(")


class ShellSyntaxError(ValueError):
    def __init__(self, cause: str, position: int) -> None:
        super().__init__(cause)
        self.position = position


class Part(Struct, frozen=True):
    """Literal text, or an expansion: a variable's name, or else the expansion as written."""

    text: str
    expands: bool = False
    quoted: bool = False


class Word(Struct):
    start: int
    end: int = 0
    parts: list[Part] = field(default_factory=list)
    elements: list[Word] | None = None  # of NAME=(...)


def commands_of(text: str) -> list[list[Word]]:
    """Every simple command, those inside `$(...)` too, without redirections and here-documents."""
    reader = _Reader(text)
    reader.read_commands(0, reader.commands)
    return sorted(reader.commands, key=lambda words: words[0].start)


def redirections_of(text: str) -> list[tuple[str, Word]]:
    """Each operator, with the word after it."""
    reader = _Reader(text)
    reader.read_commands(0, reader.commands)
    return reader.redirections


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.commands: list[list[Word]] = []
        self.redirections: list[tuple[str, Word]] = []
        self.documents: list[str] = []  # the delimiters of here-documents that begin on the next line

    def read_commands(self, depth: int, into: list[list[Word]]) -> None:
        """To the end, or where `depth` is not 0, to the bracket that closes this level."""
        text, opened, brackets = self.text, self.at, 0
        if depth > MAX_DEPTH:
            raise ShellSyntaxError(f"nested deeper than the limit of {MAX_DEPTH} levels", self.at)
        words: list[Word] = []
        while True:
            self._skip_gap()
            char = text[self.at : self.at + 1]
            if redirection := _REDIRECTION.match(text, self.at):
                self.at = redirection.end()
                self._skip_gap()
                target = self._word(depth)
                self.redirections.append((redirection[1] or redirection[0], target))
                if redirection[1] in ("<<", "<<-"):
                    self.documents.append("".join(part.text for part in target.parts))
            elif text.startswith("((", self.at) and (end := text.find("))", self.at, self.at + 1000)) > 0:
                self.at = end + 2  # arithmetic, where << is a shift
            elif char not in ("", *"\n;&|()"):
                words.append(self._word(depth))
            else:
                into += [words] if words else []
                words = []
                if not char and depth:
                    raise ShellSyntaxError("a bracket is never closed", opened)
                self.at += len(char)
                brackets += (char == "(") - (char == ")")
                if not char or (depth and brackets < 0):
                    return
                if char == "\n":
                    self._skip_documents()

    def _skip_gap(self) -> None:
        gap = _GAP.match(self.text, self.at)
        self.at = gap.end() if gap else self.at

    def _skip_documents(self) -> None:
        for delimiter in self.documents:
            end = re.compile(rf"^\t*{re.escape(delimiter)}\r?$", re.M).search(self.text, self.at)
            self.at = end.end() if end else len(self.text)
        self.documents.clear()

    def _word(self, depth: int) -> Word:
        text, word = self.text, Word(self.at)
        if array := _ARRAY.match(text, self.at):
            lines: list[list[Word]] = []
            self.at = array.end()
            self.read_commands(depth + 1, lines)
            return Word(word.start, self.at, [Part(array[0][:-1])], [each for line in lines for each in line])
        while self.at < len(text):
            char = text[self.at]
            if plain := _PLAIN.match(text, self.at):
                self._take(word, Part(plain[0]), plain.end())
            elif char == "'":
                if (end := text.find("'", self.at + 1)) < 0:
                    raise ShellSyntaxError("a quote is never closed", self.at)
                self._take(word, Part(text[self.at + 1 : end], quoted=True), end + 1)
            elif char == '"':
                self._double_quoted(word, depth)
            elif text.startswith(("\\\n", "\\\r\n"), self.at):
                after = text.index("\n", self.at) + 1
                if text[after : after + 1] in " \t\r\n\\":
                    break
                self.at = after
            elif char == "\\":
                self._take(word, Part(text[self.at + 1 : self.at + 2], quoted=True), self.at + 2)
            elif char in "$`" or text.startswith(("<(", ">("), self.at):
                self._expansion(word, depth, quoted=False)
            else:
                break
        word.end = self.at
        return word

    def _take(self, word: Word, part: Part, end: int) -> None:
        word.parts.append(part)
        self.at = min(end, len(self.text))

    def _double_quoted(self, word: Word, depth: int) -> None:
        text, opened = self.text, self.at
        self._take(word, Part("", quoted=True), self.at + 1)
        while (char := text[self.at : self.at + 1]) != '"':
            if not char:
                raise ShellSyntaxError("a quote is never closed", opened)
            if plain := _PLAIN_IN_QUOTES.match(text, self.at):
                self._take(word, Part(plain[0], quoted=True), plain.end())
            elif char == "\\":
                escaped = text[self.at + 1 : self.at + 2]
                meant = "" if escaped == "\n" else escaped if escaped in '"`$\\' else char + escaped
                self._take(word, Part(meant, quoted=True), self.at + 2)
            else:
                self._expansion(word, depth, quoted=True)
        self.at += 1

    def _expansion(self, word: Word, depth: int, quoted: bool) -> None:
        text, start = self.text, self.at
        if variable := _VARIABLE.match(text, start):
            self._take(word, Part(variable[1] or variable[2], True, quoted), variable.end())
            return
        opener = "`" if text[start] == "`" else text[start : start + 2]
        if opener == "`" or (opener == "$'" and not quoted):
            if not (enclosed := _ENCLOSED[opener].match(text, start)):
                raise ShellSyntaxError("a quote is never closed", start)
            self.at = enclosed.end()
        elif text.startswith("$((", start):
            self._skip_pair("(", ")")
        elif opener == "${":
            self._skip_pair("{", "}")
        elif opener.endswith("("):
            self.at += 2
            self.read_commands(depth + 1, self.commands)
        else:
            self._take(word, Part("$", quoted=quoted), start + 1)
            return
        # `# text` is how people comment one line of a long command.
        if not re.fullmatch(r"`\s*#[^\n]*`", text[start : self.at]):
            word.parts.append(Part(text[start : self.at], True, quoted))

    def _skip_pair(self, opener: str, closer: str) -> None:
        level = 0
        for found in re.compile(f"[{opener}{closer}]").finditer(self.text, self.at):
            level += 1 if found[0] == opener else -1
            if not level:
                self.at = found.end()
                return
        raise ShellSyntaxError("a bracket is never closed", self.at)
