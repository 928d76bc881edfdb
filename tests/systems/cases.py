"""Other folders' tests, run again here."""

from functools import wraps

import pytest


def again(test, *needs):
    """A copy, so that the marks stay off the original. `needs` are words of a system's `lacks`."""

    @wraps(test)
    def copy(**fixtures):
        test(**fixtures)

    return pytest.mark.needs(*needs)(copy)
