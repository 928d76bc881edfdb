"""What a shell's start-up files would run."""

import posixpath
import shlex

import pytest

from remedy.formats.container.command import start_of
from remedy.formats.shell.hooks import first_hook, later_hook

# In the manner of the distributions' files, conda's block and the vendors' additions.
USUAL = {
    "/etc/passwd": "root:x:0:0::/root:/bin/bash\nann:x:7:7::/home/ann:/bin/sh\n",
    "/etc/profile": """
addpath () {
    case ":${PATH}:" in
        *:"$1":*) ;;
        # not yet there
        a|b) PATH=$1:$PATH ;;
        *) if [ "$2" = after ] ; then PATH=$PATH:$1; fi
    esac
}
[ "`/usr/bin/id -u`" = 0 ] && addpath /usr/sbin
HOSTNAME=$(/usr/bin/hostnamectl --transient 2>/dev/null) || HOSTNAME=$(/usr/bin/hostname)
for i in /etc/profile.d/*.sh /etc/profile.d/sh.local; do [ -r "$i" ] && . "$i" >/dev/null; done
unset -f addpath
""",
    "/etc/profile.d/lang.sh": "sed -n p /etc/locale.conf\n",
    "/etc/profile.d/lang.csh": "setenv LANG C\n",
    "/etc/profile.d/cuda.sh": "export PATH=/usr/local/cuda/bin${PATH:+:$PATH}\n",
    "/etc/bash.bashrc": """
case " $(groups) " in *\\ admin\\ *|*\\ sudo\\ *)
    cat <<-EOF
\tUse "sudo <command>".
\tEOF
esac
function command_not_found_handle {
    if [ -x /usr/lib/not-found ]; then /usr/lib/not-found -- "$1" >/tmp/log; fi
}
test -f /etc/shinit_v2 && source /etc/shinit_v2
""",
    "/etc/shinit_v2": "cudaCheck >/tmp/checked\n",
    "/root/.profile": 'if [ "$BASH" ]; then . ~/.bashrc; fi\nmesg n 2> /dev/null || true\n',
    "/root/.bashrc": f"""{first_hook('"$HOME/.remedy/env.sh"')}
case $- in *i*) ;; *) return;; esac
shopt -s histappend
[ -x /usr/bin/lesspipe ] && eval "$(SHELL=/bin/sh lesspipe)"
tput setaf 1 >&/dev/null && PS1='${{chroot:+($chroot)}}\\u@\\h > '
test -r ~/.dircolors && eval "$(dircolors -b ~/.dircolors)" || eval "$(dircolors -b)"
alias top5='ps aux | head -5 > /tmp/top'
go() {{ {{ python train.py; }} >log; }}
[ -f ~/.bash_aliases ] && . ~/.bash_aliases
__conda_setup="$('/opt/conda/bin/conda' 'shell.bash' 'hook' 2> /dev/null)"
if [ $? -eq 0 ]; then eval "$__conda_setup"; else . "/opt/conda/etc/profile.d/conda.sh"; fi
[[ -n "$PS1" && "$TERM" =~ (xterm|screen) ]] && conda activate torch
source /usr/local/Ascend/ascend-toolkit/set_env.sh
export LD_LIBRARY_PATH=/usr/lib/$(uname -m)-linux-gnu:$LD_LIBRARY_PATH
{later_hook("_REMEDY")}
""",
    "/root/.remedy/env.sh": "eval anything\n",
    "/data/job.sh": "true\ntrain\n",
}


def work(line, more=None, env=None, user=""):
    def files(path):
        found = (USUAL | (more or {})).items()
        return {posixpath.basename(at): text for at, text in found if path in (at, posixpath.dirname(at))}

    return start_of(shlex.split(line), "/", files, env, user).work


@pytest.mark.parametrize("line", ["bash", "bash -l", "sh -l", "bash -c 'source ~/.bashrc; sleep 1d'"])
def test_usual_files_run_nothing(line):
    assert work(line, env={"BASH_ENV": "/etc/bash.bashrc", "ENV": "production"}) == ""


@pytest.mark.parametrize(
    "job",
    [
        "echo fresh > /data/ckpt",
        ">/data/ckpt",
        "{ echo a; } &>>/data/ckpt",
        "nohup python train.py &",
        "sh /data/job.sh",
        "cat /data/job.sh | sh",
        "sh </data/job.sh",
        "x=`train`",
        "x=(`train`)",
        "x=${y:-$(train)}",
        'eval "$(cat /data/job.sh)"',
        "case a in a) train;; esac",
        "(case a in a) :;; esac; train)",
        "go",
        "ls() { train; }; ls",
        "f() { :; }; train",
        "f() { :; }; >/data/ckpt",
        "[[ -f a && -n $(train) ]]",
        "[[ -f a ]] && train && [[ -f b ]]",
        "echo 'never closed",
    ],
)
def test_a_job_is_named_by_its_line(job):
    text = USUAL["/root/.bashrc"]
    assert work("bash", {"/root/.bashrc": text + job}) == f"/root/.bashrc:{len(text.splitlines()) + 1}"


@pytest.mark.parametrize(
    ("line", "path", "is_read"),
    [
        ("bash", "/root/.bash_aliases", True),
        ("bash", "/root/.profile", False),
        ("bash --login -c 'sleep 1d'", "/root/.bash_profile", True),
        ("bash -c 'sleep 1d'", "/root/.bashrc", False),
        ("bash -c '. /root/.bashrc; sleep 1d'", "/root/.bashrc", True),
        ("bash --rcfile /rc", "/rc", True),
        ("sh -c 'exec sh -l'", "/etc/profile.d/job.sh", True),
        ("env BASH_ENV=/e bash -c 'sleep 1d'", "/e", True),
        ("sh -c 'export ENV=/e; sh'", "/e", True),
        ("zsh", "/root/.zshrc", True),
        ("sleep infinity", "/root/.bashrc", False),
    ],
)
def test_only_the_files_that_the_shell_reads_count(line, path, is_read):
    assert work(line, {path: "train\n"}) == f"{path}:1" * is_read


def test_the_home_is_that_of_the_containers_user():
    more = {"/home/ann/.bashrc": ". /data/job.sh\n"}
    assert [work("bash", more, user=user) for user in ("", "ann", "7:7")] == ["", *["/data/job.sh:2"] * 2]
