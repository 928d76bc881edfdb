import random
import stat
import subprocess

import pytest

from remedy.formats.config.modes import apply_mode, is_mode


def _symbolic(chance):
    def action():
        rights = "".join(chance.sample("rwxXst", chance.randrange(4)))
        return chance.choice("+-=") + chance.choice([rights, rights, rights, chance.choice("ugo")])

    def clause():
        return "".join(
            chance.sample("ugoa", chance.randrange(3)) + [action() for _ in range(chance.randint(1, 2))]
        )

    return ",".join(clause() for _ in range(chance.randint(1, 3)))


@pytest.mark.parametrize("umask", [0o022, 0o077])
def test_symbolic_modes_agree_with_chmod(tmp_path, umask):
    chance = random.Random(umask)
    for number in range(250):
        path, is_folder = tmp_path / str(number), chance.random() < 0.4
        path.mkdir() if is_folder else path.touch()
        start, mode = chance.randrange(0o10000), _symbolic(chance)
        path.chmod(start)
        subprocess.run(["chmod", "--", mode, path], umask=umask, capture_output=True)
        # GNU's `=` spares a folder's setuid and setgid bits; Ansible's and remedy's does not.
        compared = 0o1777 if is_folder and "=" in mode else 0o7777
        assert is_mode(mode)
        real = stat.S_IMODE(path.stat().st_mode)
        assert apply_mode(mode, start, is_folder, umask) & compared == real & compared, (mode, oct(start))


@pytest.mark.parametrize(("text", "mode"), [("644", 0o644), ("0644", 0o644), ("0o2775", 0o2775), ("0", 0)])
def test_digits_are_octal(text, mode):
    assert apply_mode(text, 0o6777, True) == mode


@pytest.mark.parametrize("text", ["", "888", "17777", "rw-r--r--", "u", "u=rw,", "u=rwq", "644 "])
def test_what_is_no_mode(text):
    assert not is_mode(text)
