import pytest

from tests.system.plays import play, settle, statuses
from tests.system.repositories import serve_debs, serve_rpms


def installed(node):
    return node.sh("cd /opt; grep -sH . alpha beta gamma || true").split()


def test_apt_installs_only_what_is_missing(node, remedy):
    serve_debs(node)
    unknown = remedy("audit", play("- package: name=alpha"))
    assert "Unable to locate package alpha; update_cache: true" in unknown.tasks()[0]["message"]

    settle(remedy, node, "- apt: {name: alpha=1.*, update_cache: true, install_recommends: false}")
    assert installed(node) == ["alpha:1.0-1", "beta:1.0-1"]
    tasks = """
        - apt: {name: [letter, alpha>=1], update_cache: true}
        - apt: {cache_valid_time: 3600}
        - package: {name: "alpha,gamma"}
        - apt: {name: nowhere, state: absent}
        """
    assert statuses(remedy("apply", play(tasks))) == ["ok", "ok", "changed", "ok"]
    assert installed(node) == ["alpha:1.0-1", "beta:1.0-1", "gamma:1.0-1"]


def test_a_refresh_that_one_task_does_not_need_serves_a_later_one(node, remedy):
    serve_debs(node)
    node.run("dpkg -i /srv/debs/beta_1.0-1.deb /srv/debs/alpha_1.0-1.deb")
    tasks = """
        - apt: {name: beta, update_cache: true}
        - apt: {name: alpha, state: latest}
        """
    assert statuses(remedy("apply", play(tasks))) == ["ok", "changed"]
    assert installed(node)[0] == "alpha:2.0-1"


@pytest.mark.slow
def test_apt_upgrades_downgrades_and_removes(node, remedy):
    serve_debs(node)
    node.run("apt-get update")

    def after(parameters):
        settle(remedy, node, f"- apt: {{{parameters}}}")
        return " ".join(installed(node))

    copy = "- copy: {src: /srv/debs/alpha_1.0-1.deb, dest: /root/a.deb, remote_src: true}\n"
    settle(remedy, node, copy + "- apt: deb=/root/a.deb")
    assert installed(node) == ["alpha:1.0-1", "beta:1.0-1", "gamma:1.0-1"]
    assert after("name: 'gam*', state: absent") == "alpha:1.0-1 beta:1.0-1"
    assert after("name: gamma, state: absent, purge: true")
    node.run("test ! -e /etc/gamma.conf")
    assert after("name: ['gam*', 'alph*']") == "alpha:1.0-1 beta:1.0-1 gamma:1.0-1"
    assert after("name: alpha, state: latest").startswith("alpha:2.0-1")
    for parameters, said in (("alpha=1.0-1", "--allow-downgrades"), ("alpha>=3", "version 3 or later")):
        assert said in remedy("audit", play(f"- apt: {{name: {parameters}}}")).tasks()[0]["message"]
    assert after("name: alpha=1.0-1, allow_downgrade: true").startswith("alpha:1.0-1")
    assert after("name: alpha>=2").startswith("alpha:2.0-1")
    assert "beta" not in after("name: alpha, state: absent, autoremove: true")


@pytest.mark.slow
def test_dnf(lab, remedy):
    (node,) = lab.start(1, system="redhat")
    serve_rpms(node)

    def after(task):
        # Reading rpm's database touches its index, and `latest` fills dnf's cache.
        settle(
            remedy,
            node,
            f"- {task}",
            ignore=("/var/lib/rpm", "/var/cache/dnf", "/var/lib/dnf"),
        )
        return " ".join(installed(node))

    assert after("dnf: {name: alpha-1.0, update_cache: true}") == "alpha:1.0 beta:1.0"
    assert remedy("audit", play("- yum: {name: [alpha, letter, 'bet*', /opt/beta]}")).status == 0
    assert after("package: {name: alpha, state: latest}") == "alpha:2.0 beta:1.0"
    assert remedy("audit", play("- dnf: name=alpha-1.0")).status == 0
    assert after("dnf: {name: alpha-1.0, allow_downgrade: true}") == "alpha:1.0 beta:1.0"
    assert after("dnf: {name: /srv/rpms/noarch/alpha-2.0-1.noarch.rpm}") == "alpha:2.0 beta:1.0"
    assert after("yum: {name: alpha, state: removed}") == "beta:1.0"
    assert (
        "Unable to find a match: nowhere"
        in remedy("apply", play("- dnf: name=nowhere")).tasks()[0]["message"]
    )


# yum 3.4's options, verbs and words, as its cli.py has them, over the real rpm.
YUM_3 = r"""#!/bin/bash
names=() tolerant=1
for word; do
    case $word in
        --allowerasing | --nobest) echo "Command line error: no such option: $word" >&2; exit 1 ;;
        --setopt=skip_missing_names_on_install=False) tolerant= ;;
        -*) ;;
        *) names+=("$word") ;;
    esac
done
files=()
for name in "${names[@]:1}"; do
    file=$(compgen -G "/srv/rpms/noarch/$name-*" | sort | tail -n 1)
    [[ $file ]] && files+=("$file") && continue
    echo "No package $name available."
    [[ $tolerant ]] || { echo "Error: Not tolerating missing names on install, stopping." >&2; exit 1; }
done
case ${names[0]} in
    install) rpm -U "${files[@]}" 2>/dev/null || echo "Nothing to do" ;;
    downgrade) rpm -U --oldpackage "${files[@]}" ;;
esac
"""


@pytest.mark.slow
def test_yum_3(lab, remedy):
    (node,) = lab.start(1, system="redhat")
    serve_rpms(node)
    node.run("rm /usr/bin/{dnf,yum}")
    node.write("/usr/bin/yum", YUM_3, mode=0o755)

    def after(task):
        settle(remedy, node, f"- {task}", ignore=("/var/lib/rpm",))
        return " ".join(installed(node))

    refused = remedy("apply", play("- yum: {name: [beta, nowhere]}"))
    assert "No package nowhere available." in refused.tasks()[0]["message"]
    assert not installed(node)
    assert after("yum: {name: [alpha, beta], allowerasing: true, nobest: true}") == "alpha:2.0 beta:1.0"
    assert remedy("audit", play("- yum: name=alpha-1.0")).status == 0
    assert after("yum: {name: alpha-1.0, allow_downgrade: true}") == "alpha:1.0 beta:1.0"
