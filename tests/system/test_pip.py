import pytest

from tests.system.plays import play, settle, statuses
from tests.system.repositories import serve_index

# Much quicker than ensurepip, and the same pip.
QUICK_VENV = """python3 -m venv --without-pip {0}
echo /opt/pip >{0}/lib/python3.11/site-packages/pip.pth
test -d /opt/pip || python3 -m zipfile -e /usr/share/python-wheels/pip-*.whl /opt/pip
"""


@pytest.fixture
def node(node):
    serve_index(node)
    return node


def version(node, module, python="/opt/v/bin/python"):
    return node.sh(f"{python} -Bc 'import {module}; print({module}.VERSION)' 2>/dev/null || true").strip()


def test_what_is_missing_is_installed_once(node, remedy):
    node.run(QUICK_VENV.format("/opt/v"))
    tasks = """
        - copy: {dest: /opt/r.txt, content: "Alpha[more]>=1,<2  # old\\r\\nnone; os_name=='nt'\\r\\n"}
        - pip: {requirements: r.txt, chdir: /opt, virtualenv: /opt/v}
        """
    settle(remedy, node, tasks)
    assert [version(node, name) for name in ("alpha", "beta", "gamma")] == ["1.0"] * 3

    node.run("rm -r /opt/v/lib/*/site-packages/beta*")
    assert statuses(remedy("audit", play(tasks))) == ["ok", "drifted"], "a missing dependency went unseen"


def test_a_requirements_file_in_another_encoding_is_no_crash(node, remedy):
    node.write("/opt/wide.txt", "alpha\n".encode("utf-16"))
    node.write("/opt/gbk.txt", "/opt/训练\n".encode("gbk"))
    ran = remedy("audit", play("- pip: {requirements: /opt/gbk.txt}\n- pip: {requirements: /opt/wide.txt}"))
    assert statuses(ran)[0] == "drifted" and "wide.txt is UTF-16; save it as UTF-8" in ran.stdout, ran


def test_each_way_to_name_the_python(node, remedy):
    prefix = "/home/ops/miniconda3/envs/train"
    node.run(QUICK_VENV.format(prefix) + f"mkdir {prefix}/conda-meta; chown -R ops /home/ops/miniconda3")
    node.run(f"printf '#!{prefix}/bin/python\\n' >/usr/local/bin/pip9; chmod +x /usr/local/bin/pip9")
    tasks = """
        - pip: {name: /srv/index/simple/beta/beta-1.0-py3-none-any.whl, conda_env: train}
        - pip: {name: beta, version: 1.0, interpreter: ~/miniconda3/envs/train/bin/python}
        - pip: {name: beta, executable: pip9}
        - pip: {name: beta, virtualenv: ~/miniconda3/envs/train}
        - pip: {name: beta, state: absent}
        - {pip: {name: beta, conda_env: other}, ignore_errors: true}
        - pip: {name: beta==7, conda_env: train}
        """
    ran = remedy("apply", play(tasks, become=False))
    assert statuses(ran)[:5] == ["changed", "ok", "ok", "ok", "ok"], ran
    assert "no conda environment other (found: train)" in ran.tasks()[5]["message"]
    assert "No matching distribution found for beta==7" in ran.tasks()[6]["message"]
    assert version(node, "beta", f"{prefix}/bin/python") == "1.0"


@pytest.mark.slow
def test_a_venv_is_made_upgraded_and_emptied(node, remedy):
    def after(parameters):
        settle(remedy, node, f"- pip: {{{parameters}, virtualenv: /opt/v}}")
        return version(node, "alpha")

    assert after("name: alpha, version: 1.0, umask: '0027'") == "1.0"
    assert node.sh("stat -c %a /opt/v/lib/*/site-packages/alpha.py").strip() == "640"
    assert after("name: alpha, state: latest") == "2.0"
    assert after("name: [alpha, gamma], state: absent") == ""


def test_the_password_of_an_index_is_not_shown(node, remedy):
    ran = remedy(
        "audit", play("- pip: {name: beta, extra_args: '-i http://me:hunter22@127.0.0.1:8099/simple'}")
    )
    assert "install -i" in ran.diffs()[0]
    assert "hunter22" not in ran.stdout


@pytest.mark.slow
def test_the_oldest_python_is_listed(node, remedy, python36):
    tasks = f"""
        - pip: {{name: "alpha==1.0", virtualenv: /opt/v, virtualenv_python: {python36}}}
        """
    ran = remedy("apply", play(tasks))
    assert (ran.status, version(node, "alpha")) == (0, "1.0"), ran
    assert remedy("audit", play(tasks)).status == 0


BACKEND = """
import zipfile
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(folder + "/own-1-py3-none-any.whl", "w") as wheel:
        wheel.write("own.py")
        wheel.writestr("own-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: own\\nVersion: 1\\n")
        wheel.writestr("own-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("own-1.dist-info/RECORD", "")
    return "own-1-py3-none-any.whl"
"""


@pytest.mark.slow
def test_a_folder_is_installed_again_when_it_has_changed(node, remedy):
    node.run(QUICK_VENV.format("/opt/v") + "mkdir /opt/own")
    node.write("/opt/own/backend.py", BACKEND)
    node.write(
        "/opt/own/pyproject.toml", '[build-system]\nrequires=[]\nbuild-backend="backend"\nbackend-path=["."]'
    )
    tasks = """
        - copy: {dest: /opt/own/own.py, content: VERSION = %d}
        - pip: {name: /opt/own, virtualenv: /opt/v}
        """
    for number in (1, 2):
        assert statuses(remedy("audit", play(tasks % number))) == ["drifted", "drifted"]
        assert statuses(remedy("apply", play(tasks % number))) == ["changed", "changed"]
        assert statuses(remedy("audit", play(tasks % number))) == ["ok", "ok"]
        assert version(node, "own") == str(number)
