"""What others cannot read on a node, they cannot read in a report; and no secret is laid open there."""

import stat

from tests.resources.plays import play

BASHRC = """\
export OBS_XY=hunter2-above
export NCCL_SOCKET_IFNAME=ens99
unlock hunter2-edited --old
sshpass -p hunter2-last"""
EDITS = """
- lineinfile: {path: /home/ops/.bashrc, regexp: IFNAME, line: export NCCL_SOCKET_IFNAME=eth0, backup: true}
- replace: {path: /home/ops/.bashrc, regexp: --old, replace: --new}
- lineinfile: {path: /home/ops/.bashrc, line: export ADDED=1}
- lineinfile: {path: /srv/closed/deep/open, line: below a closed folder}
- lineinfile: {path: /srv/public, line: more}
- copy: {src: /srv/source, dest: /srv/copied, remote_src: true}
- copy: {src: /srv/source, dest: /srv/replaced, remote_src: true}
- lineinfile: {path: /srv/replaced, line: after the copy}
- copy: {src: local, dest: /srv/sent, mode: "0600"}
- file: {path: /srv/removed, state: absent}
"""


def test_no_output_shows_the_lines_of_a_private_file(node, remedy, tmp_path):
    node.write("/home/ops/.bashrc", BASHRC, 0o600, "ops")
    node.write("/srv/closed/deep/open", "hunter2-folder\n", 0o644)
    node.write("/srv/public", "anyone may read this\n", 0o644)
    for name in ("source", "replaced", "removed"):
        node.write(f"/srv/{name}", f"hunter2-{name}\n", 0o640)
    node.run("chmod 750 /srv/closed")
    (tmp_path / "local").write_text("hunter2-local\n")
    (tmp_path / "local").chmod(0o600)
    names = {"html": "page", "junit": "junit", "prometheus": "metrics"}
    files = [word for kind, name in names.items() for word in (f"--{kind}", name)]
    for name in ("page", "plan"):  # as an earlier release left them
        (tmp_path / name).touch(0o644)

    def run(*words, **how):
        result = remedy(*words, *files, "-v", **how)
        written = [(tmp_path / name).read_text() for name in names.values()]
        assert [text for text in (result.stdout, result.stderr, *written) if "hunter2" in text] == []
        return result

    audit = run("audit", play(EDITS), "--out", "plan", json=False).stdout
    for line in ("-export NCCL_SOCKET_IFNAME=ens99", "+export NCCL_SOCKET_IFNAME=eth0", "+export ADDED=1"):
        assert line in audit
    assert "+after the copy" in audit
    assert "+unlock ******** --new" in audit and " anyone may read this" in audit
    modes = {name: stat.S_IMODE((tmp_path / name).stat().st_mode) for name in (*names.values(), "plan")}
    assert modes == {"page": 0o600, "junit": 0o600, "metrics": 0o644, "plan": 0o600}
    assert run("apply", play(EDITS), "--plan", "plan").status == 0
    assert (
        node.sh("stat -c %a /srv/copied /home/ops/.bashrc.*~; cat /srv/copied") == "600\n600\nhunter2-source"
    )
    assert "hunter2" not in remedy("history").stdout + (tmp_path / "plan").read_text()
    undone = run("rollback")
    assert undone.status == 0 and "+export NCCL_SOCKET_IFNAME=ens99" in undone.stdout
    assert node.read("/home/ops/.bashrc").decode() == BASHRC


def test_a_secret_is_not_written_where_all_can_read_it(node, remedy, converges):
    node.write("/srv/old", "DB_PASSWORD=hunter2\n", 0o644)
    node.write("/srv/acl", "one\n", 0o600)
    node.run("setfacl -m u:ops:r /srv/acl")
    tasks = """
    - copy: {dest: /srv/by-value, content: "login {{ db_password }}"}
    - lineinfile: {path: /srv/by-name, line: export WANDB_KEY=0a1b2c3d4e, create: true}
    - copy: {dest: /srv/meant, content: "login {{ db_password }}", mode: "0644"}
    - copy: {dest: /srv/plain, content: "token = next_token"}
    - lineinfile: {path: /srv/old, line: more, backup: true}
    - lineinfile: {path: /srv/acl, line: two, backup: true}
    """

    def readable():
        assert node.sh("cd /srv; runuser -u nobody -g root -- grep -ls . * || true").split() == [
            *("meant", "old", "plain")
        ]

    secret = ("-e", "db_password=hunter2-value")
    converges(play(tasks), effect=readable, args=secret)
    refused = remedy("apply", play("- lineinfile: {path: /srv/old, line: 'x {{ db_password }}'}"), *secret)
    assert refused.status == 1 and 'say `mode: "0600"`' in refused.tasks()[0]["message"]
    assert node.read("/srv/old") == b"DB_PASSWORD=hunter2\n"


def test_check_same_shows_no_peers_secret(node, remedy, lab):
    many = "".join(f"peer{n} api_token={'long-' * 50}hunter2-{n}\n" for n in range(70))
    inventory = f"{lab.inventory.read_text()}\n[nodes:vars]\napi_token=hunter2-own\n[peers]\n{many}"
    playbook = """
    - hosts: all
      vars: {header: "X {{ api_token }}"}
      tasks:
        - check_same: {group: all, value: "{{ api_token }}"}
        - check_same: {group: all, value: "{{ header }}"}
        - check_same: {group: all, value: "{{ inventory_hostname[:4] }}"}
    """
    result = remedy("audit", playbook, "--limit", "node1", inventory=inventory)
    assert result.status == 3 and "hunter2" not in result.stdout and "long-" not in result.stdout
    by_name, by_value, plain = (task["message"] for task in result.tasks())
    assert "node1 has ********" in by_name and "node1 has X ********" in by_value
    assert plain.startswith("node1 has node, where")


def test_a_copy_of_a_private_file_is_private(node, remedy):
    node.write("/srv/closed/deep/f", "hunter2-folder\n", 0o644)
    node.write("/srv/key", "hunter2-mode\n", 0o600)
    for name in ("open", "meant"):
        node.write(f"/srv/{name}", "old\n", 0o644)
    node.run("chmod 700 /srv/closed")
    tasks = """
    - copy: {src: /srv/closed/deep/f, dest: /srv/new, remote_src: true}
    - copy: {src: /srv/closed/deep/, dest: /srv/part, remote_src: true}
    - copy: {src: /srv/closed/, dest: /srv/whole, remote_src: true}
    - copy: {src: /srv/key, dest: /srv/meant, remote_src: true, mode: "0644"}
    - copy: {src: /srv/key, dest: /srv/meant-new, remote_src: true, mode: "0644"}
    - copy: {src: /srv/key, dest: /srv/open, remote_src: true}
    """
    applied = remedy("apply", play(tasks))
    assert (
        applied.status == 1 and "the private file /srv/key into /srv/open" in applied.tasks()[-1]["message"]
    )
    assert node.sh("cd /srv; stat -c %a new part/f whole whole/deep/f").split() == [
        "600",
        "600",
        "700",
        "644",
    ]
    assert node.sh("cd /srv; runuser -u nobody -- grep -rls hunter2 * || true").split() == [
        "meant",
        "meant-new",
    ]
    undone = remedy("rollback")
    assert undone.status == 0 and "hunter2" not in applied.stdout + undone.stdout
    assert node.sh("cd /srv; cat open meant; ls").split() == ["old", "old", "closed", "key", "meant", "open"]


def test_a_plain_word_is_a_secret_where_the_task_reads_it_or_has_no_log(node, remedy, tmp_path):
    for name in ("open", "motd"):
        node.write(f"/srv/{name}", "old\nstale\n", 0o644)
    (tmp_path / "conf.j2").write_text("login {{ login }}")
    (tmp_path / "extra.yml").write_text(
        "{db: {password: correcthorsebattery}, password: admin, token: true, login: 'a {{ password }}'}"
    )
    tasks = """
    - copy: {dest: /srv/long, content: "{{ db.password }}"}
    - copy: {dest: /srv/short, content: "{{ password }}"}
    - template: {dest: /srv/rendered, src: conf.j2}
    - {copy: {dest: /srv/marked, content: hunter2}, no_log: true}
    - copy: {dest: /srv/by-chance, content: "admin {{ token }}"}
    - lineinfile: {path: /srv/motd, line: ask the admin if true}
    - {lineinfile: {path: /srv/motd, line: stale, state: absent}, no_log: true}
    - {lineinfile: {path: /srv/open, line: hunter2}, no_log: true, ignore_errors: true}
    - {shell_env: {user: all, exports: {X: hunter2}}, no_log: true, ignore_errors: true}
    - {shell_env: {user: all, exports: {X: "{{ password }}"}}, ignore_errors: true}
    """
    result = remedy("apply", play(tasks), "-e", "@extra.yml")
    assert [task["status"] for task in result.tasks()] == ["changed"] * 7 + ["failed"] * 3
    assert "state the file's `mode`" in result.tasks()[7]["message"] and "hunter2" not in result.stdout
    assert node.sh("cd /srv; runuser -u nobody -- grep -ls . * || true").split() == [
        "by-chance",
        "motd",
        "open",
    ]
    assert node.sh("grep -rl hunter2 /srv /etc/profile.d /etc/remedy* 2>/dev/null || true") == "/srv/marked"
