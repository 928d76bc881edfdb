"""Checks the arguments of a filter, test or lookup against the function that stands for it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from remedy.common.hints import suggestion

F = TypeVar("F", bound=Callable[..., Any])

UNKNOWN: Any = object()  # an argument whose value only a host can tell


def one_of(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is one of {', '.join(choices)}; {value!r:.60} is not supported")


def takes(named: Collection[str] = (), **choices: Collection[str]) -> Callable[[F], F]:
    """Notes what a signature does not say: the names in `**options`, and the words that parameters take."""

    def note(function: F) -> F:
        vars(function).update(named=named, choices=choices)
        return function

    return note


def misfit(function: Callable[..., Any], given: Sequence[Any], named: Mapping[str, Any]) -> str | None:
    """Why it cannot be called so, as the tail of a message. `given` leaves out the value that is piped in."""
    signature = _signature(function)
    if signature is None:
        return None
    parameters = list(signature.parameters.values())
    known = [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    known += (more := [name for name in getattr(function, "named", ()) if name not in known])
    offer = f"; it takes {', '.join(known) or 'none by name'}"
    takes_any = not more and any(each.kind == each.VAR_KEYWORD for each in parameters)
    for name in () if takes_any else named:
        if name not in known:
            return f"does not support the argument '{name}'{suggestion(name, known) or offer}"
    try:
        signature.bind_partial(*given)
    except TypeError:
        return f"does not support {len(given)} argument{'s' * (len(given) > 1)} without a name{offer}"
    try:
        values = signature.bind(*given, **named).arguments
        for name, choices in getattr(function, "choices", {}).items():
            if values.get(name, UNKNOWN) not in (UNKNOWN, None):
                one_of(name, values[name], choices)
    except (TypeError, ValueError) as error:
        return f"cannot be used so: {error}"
    return None


@cache
def _signature(function: Callable[..., Any]) -> inspect.Signature | None:
    """Without what Jinja passes, and the value that is piped in."""
    try:
        signature = inspect.signature(function)
    except ValueError:
        return None  # one of Python's own, such as `len`
    parameters = list(signature.parameters.values())
    # Jinja marks some wrappers as taking a context which the wrapped function does not.
    for _ in range(1 + hasattr(inspect.unwrap(function), "jinja_pass_arg")):
        if parameters and parameters[0].kind != inspect.Parameter.VAR_POSITIONAL:
            del parameters[0]
    return signature.replace(parameters=parameters)
