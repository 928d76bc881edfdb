"""The shape of a signature file."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from remedy.diagnose.patterns import compile_pattern

_LIKELY_WEIGHT = 70

# An id ends up in a command that users paste, so it holds nothing that a shell reads.
Id = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")]
Sentence = Annotated[str, Field(min_length=1)]


def _usable(pattern: str) -> str:
    if compile_pattern(pattern).search(b""):
        raise ValueError("the pattern matches an empty line")
    return pattern


Pattern = Annotated[str, Field(max_length=1000), AfterValidator(_usable)]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Playbook(_Entry):
    """A playbook whose tasks for a cause carry the cause's id as a tag."""

    name: Sentence
    action: Literal["fixes", "checks"]
    when: Id | None = None


class Cause(_Entry):
    id: Id
    title: Sentence
    why: Sentence
    advice: Sentence
    playbooks: list[Playbook] = []
    unseen: Sentence | None = None  # a form of the cause that its tests miss, so that they cannot rule it out


class Signature(_Entry):
    """A wording, and what a line in it means. One that names no cause is context for the others."""

    id: Id
    patterns: list[Pattern] = Field(min_length=1)
    except_: list[Pattern] = Field(default=[], alias="except")
    example: str
    likely: Id | None = None
    possible: list[Id] = []
    symptom: bool = False
    job_error: bool = False
    note: Sentence | None = None
    with_: list[Id] = Field(default=[], alias="with")
    unless: list[Id] = []
    at_end: bool = False
    ends_traceback: bool = False
    repeated: bool = False
    weights: dict[Id, Annotated[int, Field(ge=1, le=100)]] = Field(default={}, alias="causes")

    @property
    def pattern(self) -> str:
        return _either(self.patterns)

    @property
    def excepted(self) -> str:
        return _either(self.except_)

    @property
    def causes(self) -> list[str]:
        """The best first."""
        weighed = sorted(self.weights, key=lambda cause: -self.weights[cause])
        return list(dict.fromkeys(filter(None, [self.likely, *self.possible, *weighed])))

    def points_at(self, cause: str) -> bool:
        return cause == self.likely or self.weights.get(cause, 0) >= _LIKELY_WEIGHT

    @model_validator(mode="after")
    def _matches_its_example(self) -> Self:
        if not compile_pattern(self.pattern).search(self.example.encode()):
            raise ValueError(f"no pattern of '{self.id}' matches its example")
        if self.except_ and compile_pattern(self.excepted).search(self.example.encode()):
            raise ValueError(f"'except' of '{self.id}' matches its example")
        return self


class SignatureFile(_Entry):
    causes: list[Cause] = []
    signatures: list[Signature] = []


def _either(patterns: list[str]) -> str:
    return "|".join(f"(?:{pattern})" for pattern in patterns)
