import random
import subprocess

import pytest

from remedy.common.diffs import hunks


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("a\n", "a\n", ""),
        ("", "a\n", "@@ -0,0 +1 @@\n+a\n"),
        ("a\n", "", "@@ -1 +0,0 @@\n-a\n"),
        ("a", "a\n", "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n"),
        ("1\n2\n3\n4\n5\n", "1\n2\n3\n4\nV\n", "@@ -2,4 +2,4 @@\n 2\n 3\n 4\n-5\n+V\n"),
    ],
)
def test_hunks(before, after, expected):
    assert hunks(before, after) == expected


@pytest.mark.parametrize("seed", range(40))
def test_git_can_apply_the_diff(seed, tmp_path):
    chance = random.Random(seed)
    words = chance.choice([3, 30, 3000])
    old = [f"{chance.randrange(words)}\n" for _ in range(chance.choice([1, 8, 500]))]
    new = old.copy()
    for _ in range(chance.randint(1, 12)):
        at = chance.randint(0, len(new))
        new[at : at + chance.randint(0, 3)] = [f"{chance.randrange(words)}\n"] * chance.randint(0, 3)
    before, after = "".join(old), "".join([*new, "end\n"])[: chance.choice([None, -1])]
    (tmp_path / "f").write_text(before)
    patch = f"--- a/f\n+++ b/f\n{hunks(before, after)}"
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "f").read_text() == after


def test_distant_edits_of_a_long_file_stay_small():
    old = [f"line {number}\n" for number in range(100_000)]
    new = [line.upper() if number % 10_000 == 5 else line for number, line in enumerate(old)]
    assert hunks("".join(old), "".join(new)).count("\n") == 10 * 9
