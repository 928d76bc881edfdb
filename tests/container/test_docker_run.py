import random
import subprocess

import pytest

from remedy.formats.container.docker_run import with_settings
from remedy.formats.container.edits import Ambiguous, Unusable
from remedy.formats.container.settings import ContainerSettings, Device, Gpus, Mount, Ulimit, parse_host

NPU = ContainerSettings(devices={"/dev/davinci0": Device.parse("/dev/davinci0")})
SHM = ContainerSettings(shm_size=2**34)
DRIVER = ContainerSettings(mounts={"/opt/driver": Mount.parse("/opt/driver:/opt/driver:ro")})
BACKEND = ContainerSettings(env={"B": "npu"})
AWKWARD = "a 'b' \"c\" $(touch x) `y` \\ é\nz"
EVERYTHING = (
    NPU.plus(SHM)
    .plus(DRIVER)
    .plus(
        ContainerSettings(
            ulimits={"memlock": Ulimit(-1, -1)},
            env={"TEXT": AWKWARD},
            hosts=dict([parse_host("ps0:10.0.0.9")]),
            gpus=Gpus.parse("device=0,1"),
        )
    )
)
D = "--device /dev/davinci0"
HOST = ContainerSettings(network="host")
MODES = ContainerSettings(privileged=True, ipc="host", workdir="/w")
LOCK = ContainerSettings(capabilities=frozenset({"IPC_LOCK"}))


@pytest.mark.parametrize(
    ("wanted", "before", "after"),
    [
        (NPU, "docker run -it img bash", f"docker run -it {D} img bash"),
        (NPU, f"docker run img tool {D}\n", f"docker run {D} img tool {D}\n"),
        (NPU, "docker run \\\n\t-d \\\n\timg\n", f"docker run \\\n\t-d \\\n\t{D} \\\n\timg\n"),
        (NPU, "docker run \\\r\n -d \\\r\n img\r\n", f"docker run \\\r\n -d \\\r\n {D} \\\r\n img\r\n"),
        (NPU, "\ufeffdocker run img", f"\ufeffdocker run {D} img"),
        (NPU, "docker run -v \\\n /a:/a img", f"docker run -v \\\n /a:/a {D} img"),
        (NPU, "docker run --device=/dev/x i", "docker run --device=/dev/x --device=/dev/davinci0 i"),
        (
            NPU,
            'ID="$(sudo -E docker -H x container run img)"',
            f'ID="$(sudo -E docker -H x container run {D} img)"',
        ),
        (
            NPU,
            "if true; then exec $DOCKER run $IMAGE $@; fi",
            f"if true; then exec $DOCKER run {D} $IMAGE $@; fi",
        ),
        (
            NPU,
            "# docker run a\necho docker run b\npodman run c",
            f"# docker run a\necho docker run b\npodman run {D} c",
        ),
        (
            NPU,
            "cat <<E\ndocker run it's\nE\ndocker run c >log",
            f"cat <<E\ndocker run it's\nE\ndocker run {D} c >log",
        ),
        (NPU, 'O="-d --rm"\ndocker run $O img', f'O="-d --rm"\ndocker run $O {D} img'),
        (NPU, "docker run -d `# why` img", f"docker run -d {D} `# why` img"),
        (NPU, "docker run -e ASCEND_VISIBLE_DEVICES=0 i", f"docker run -e ASCEND_VISIBLE_DEVICES=0 {D} i"),
        (SHM, "docker run --shm-size=4G img", "docker run --shm-size=16g img"),
        (SHM, "docker run --shm-size '1g' img", "docker run --shm-size 16g img"),
        (DRIVER, "docker run -itv/opt/driver:/opt/driver i", "docker run -itv/opt/driver:/opt/driver:ro i"),
        (DRIVER, "docker run -v $W:/w i", "docker run -v $W:/w -v /opt/driver:/opt/driver:ro i"),
        (DRIVER, "docker run -v $PWD:$PWD i", "docker run -v $PWD:$PWD -v /opt/driver:/opt/driver:ro i"),
        (
            NPU,
            "docker run --device=/dev/davinci{1,2} i",
            "docker run --device=/dev/davinci{1,2} --device=/dev/davinci0 i",
        ),
        (MODES, "docker run i", "docker run --privileged --ipc host -w /w i"),
        (
            MODES,
            "docker run --privileged=false --ipc=private -w /a i",
            "docker run --privileged=true --ipc=host -w /w i",
        ),
        (
            LOCK,
            "docker run --cap-add=$C --cap-drop ipc_lock i",
            "docker run --cap-add=$C --cap-add=IPC_LOCK i",
        ),
        (
            HOST,
            "docker run -dp $A:80 --net=front -P --sysctl net.a=1 --sysctl kernel.sem=1 i",
            "docker run -d --net=host --sysctl kernel.sem=1 i",
        ),
        (
            HOST,
            "docker run -d \\\n -p 80 \\\n -h box \\\n -it \\\n i",
            "docker run -d \\\n -it \\\n --network host \\\n i",
        ),
        (BACKEND, "docker run --env B=gpu -e C img", "docker run --env B=npu -e C img"),
    ],
)
def test_edits(wanted, before, after):
    assert with_settings(before, None, wanted) == after
    assert with_settings(after, None, wanted) == after


@pytest.mark.parametrize(
    ("wanted", "script"),
    [
        (NPU, "docker run --device='/dev/davinci0:/dev/davinci0:rwm' img"),
        (NPU, "docker run --privileged $OPTS img"),
        (NPU, "docker run --runtime ascend -e ASCEND_VISIBLE_DEVICES=0-3 img"),
        (NPU, 'N=0\nA=(\n  -d # detach\n  --device "/dev/davinci$N"\n)\ndocker run "${A[@]}" img'),
        (NPU, f"docker run {D} a\ndocker run {D} b"),
        (NPU, "docker run --device=/dev/davinci{0..7} img"),
        (NPU, "docker run --device=/dev/{davinci{7..0},hisi_hdc} --device=/dev/davinci0 img"),
        (NPU, "A=(--device=/dev/davinci{_manager,0})\ndocker run ${A[@]} img"),
        (NPU, "docker run --device /dev/davinci0:/dev/davinci4 img"),
        (HOST, "docker run --net host -p 80:80 img"),
        (LOCK, "docker run --cap-add cap_ipc_lock img"),
        (SHM, "docker run --ipc=host img"),
        (SHM, "docker run --shm-size 128G img"),
        (DRIVER, "docker run -v /opt/:/opt/:ro,z img"),
        (DRIVER, "docker run --mount type=bind,src=/opt/driver,dst=/opt/driver,readonly img"),
    ],
)
def test_equivalent_spellings_stay(wanted, script):
    assert with_settings(script, None, wanted) == script


@pytest.mark.parametrize(
    ("wanted", "script", "cause"),
    [
        (NPU, "docker run a\ndocker run b", "lines 1, 2"),
        (NPU, "docker run $DEVICES img bash", r"\$DEVICES may hold options"),
        (NPU, 'docker run "$@" img', "may hold options"),
        (NPU, 'for n in 0 1; do D="$D --device /dev/davinci$n"; done\ndocker run $D img', "may hold options"),
        (NPU, f'if [ "$1" ]; then\n  D="{D}"\nfi\ndocker run $D img', "may hold options"),
        (NPU, f'[ "$1" ] && D="{D}"\ndocker run $D img', "may hold options"),
        (NPU, "docker run --device /dev/davinci$1 img", "variable may already"),
        (NPU, "docker run --device=/dev/{davinci{0..7},hisi_hdc} img bash", "may hold options"),
        (NPU, "docker run --device=/dev/davinci{0..$N} img bash", "may hold options"),
        (NPU, "docker run --device=/dev/davinci{0..99}{0..99} img bash", "may hold options"),
        (NPU, "docker run --device /dev/davinci{1..7} img", "is no image"),
        (BACKEND, "docker run --env={A,B}=gpu img", "a variable sets"),
        (HOST, "P='-p 80'\ndocker run $P img", "a variable holds a --publish"),
        (NPU, 'ssh node "docker run img"', "text for another command"),
        (NPU, "docker run -d \\\n # --rm \\\n img", "ends before its image"),
        (NPU, "docker run -d \\ \n img", "is no image"),
        (SHM, "S=1g\ndocker run --shm-size $S img", "a variable sets"),
        (BACKEND, "docker run -e B img", "variable may already"),
        (BACKEND, "docker run -e B=1 -e B=2 img", "more than once"),
        (DRIVER, "docker run --mount type=volume,dst=/opt/driver img", "--mount is in the way"),
    ],
)
def test_doubt_gives_the_edit_instead(wanted, script, cause):
    with pytest.raises(Ambiguous, match=cause) as raised:
        with_settings(script, None, wanted)
    assert raised.value.edit == [f"{option.flag} {option.value}" for option in wanted.options()]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("docker compose run web\ndocker exec c run", "no `docker run`"),
        ("echo 'open\ndocker run img", "quote is never closed"),
        ("x=" + "$(" * 500, "nested deeper"),
        ("docker run \\\r img\r", "CR alone"),
        ("#" * 2**21, "larger than"),
    ],
    ids=range(5),
)
def test_unusable_scripts(script, cause):
    with pytest.raises(Unusable, match=cause):
        with_settings(script, None, NPU)


def test_variables_that_double_each_other_are_given_up():
    script = "A0=-d\n" + "".join(f'A{n + 1}="$A{n} $A{n}"\n' for n in range(99)) + "docker run $A99 img"
    with pytest.raises(Ambiguous, match="may hold options"):
        with_settings(script, None, NPU)


def test_a_name_picks_one_of_several():
    script = "docker run --name db img\nN=train\ndocker run --name=$N img\n"
    assert with_settings(script, "train", NPU) == script.replace("$N img", f"$N {D} img")
    with pytest.raises(Unusable, match="--name web"):
        with_settings(script, "web", NPU)


def arguments_from_bash(script, folder):
    prelude = "docker() { printf '%s\\0' \"$@\"; }; IMAGE_NAME=img WORKSPACE=/w\n"
    done = subprocess.run(
        ["bash"], input=prelude + script, cwd=folder, capture_output=True, text=True, check=True
    )
    return done.stdout.split("\0")


def is_subsequence(short, long):
    rest = iter(long)
    return all(item in rest for item in short)


def test_random_scripts_keep_their_bytes_and_bash_gets_the_values(tmp_path):
    chance = random.Random(3)
    pool = ["-it", "--rm", "-p 80:80", '-v "$WORKSPACE":/w', "-e 'A=b c'", "--name=x", "-w $(pwd)", "-u0"]
    pool += ["--device /dev/null", '--label "a=\\"#;\\""', "--cap-add \\\n  SYS_PTRACE", "`# note`"]
    for _ in range(60):
        words = [
            "docker",
            "run",
            *chance.sample(pool, chance.randrange(8)),
            "${IMAGE_NAME}",
            "sh",
            "-c",
            "'a|b'",
        ]
        command = "".join(word + chance.choice([" ", "   ", " \\\n", "\t\\\n    "]) for word in words)
        script = (
            chance.choice(["", "# it's\n", ": <<'E'\n\"\nE\n", "x=$((1<<2))\n"]) + command + "; true # end"
        )
        edited = with_settings(script, None, EVERYTHING)
        assert is_subsequence(script, edited)
        assert with_settings(edited, None, EVERYTHING) == edited
        old, new = arguments_from_bash(script, tmp_path), arguments_from_bash(edited, tmp_path)
        assert is_subsequence(old, new) and len(new) == len(old) + 14
        assert {f"TEXT={AWKWARD}", '"device=0,1"', "/dev/davinci0"} <= set(new[: new.index("img")])
    assert not list(tmp_path.iterdir())


def test_any_text_ends_in_an_answer():
    chance = random.Random(4)
    pieces = [
        "docker run ",
        "docker",
        "run",
        "-v",
        "-e",
        "--",
        "--mount",
        "A=",
        "$A",
        "img",
        *" \n\\'\"`$(){}<>|#=-:\r",
    ]
    edits = 0
    for _ in range(4000):
        script = chance.choice(["", "docker run "]) + "".join(chance.choices(pieces, k=chance.randrange(14)))
        try:
            edited = with_settings(script, None, NPU)
        except (Ambiguous, Unusable):
            continue
        edits += 1
        assert is_subsequence(script, edited) and "/dev/davinci0" in edited
    assert edits > 100


def test_published_commands(samples, tmp_path):
    for path in sorted(samples.glob("docker/run-*")):
        script = path.read_text()
        edited = with_settings(script, None, EVERYTHING)
        assert with_settings(edited, None, EVERYTHING) == edited
        assert f"TEXT={AWKWARD}" in arguments_from_bash(edited, tmp_path)
        assert [line for line in script.splitlines() if line not in edited and "shm" not in line] == []
