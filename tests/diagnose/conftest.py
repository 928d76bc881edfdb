import pytest


@pytest.fixture
def diagnose(remedy):
    """`diagnose(log, *options)` on the lab's nodes. The log comes down a pipe, and None is no log."""

    def run(log=None, *options, **how):
        return remedy("diagnose", *["-"] * (log is not None), *options, input=log or "", **how)

    return run
