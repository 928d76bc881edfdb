"""Real logins through sshd, and the shells that people start from them."""

PRINT = "echo BEGIN; exec cat /proc/self/environ"
BASH_KINDS = {
    "ssh host cmd": PRINT,
    "ssh -t": "",
    "bash -l": f"env -u SSH_CLIENT bash -lc '{PRINT}'",
    "sh -l": f"sh -lc '{PRINT}'",
    "bash -i": f"bash -ic '{PRINT}'",
}
ZSH_KINDS = {"zsh -i": f"zsh -ic '{PRINT}'", "zsh -l": f"zsh -lc '{PRINT}'"}
HOSTILE = """\
echo Welcome; read answer; parts=(lib lib64)
export TOOLKIT=/opt/cann-8 ABI=$1 PATH=/opt/cann/bin:$PATH
export LD_LIBRARY_PATH=/opt/cann/${parts[1]}:$LD_LIBRARY_PATH
exit 0
"""


def play(*tasks, become="true"):
    lines = (task if task.startswith("copy:") else f"shell_env: {task}" for task in tasks)
    return f"- hosts: all\n  become: {become}\n  tasks:\n" + "".join(f"    - {line}\n" for line in lines)


def messages(result):
    return "\n".join(task["message"] or "" for task in result.tasks())


def parsed(output):
    printed = output.replace("\r\n", "\n").rpartition("BEGIN\n")[2]
    return dict(pair.split("=", 1) for pair in printed.split("\0")[:-1])


def shells(lab, node, user="ops", kinds=BASH_KINDS):
    """The variables of each kind of shell. Those that sshd does not start inherit nothing."""
    for command in kinds.values():
        if command == PRINT:
            yield parsed(lab.ssh(node, command, user).stdout)
        elif not command:
            yield parsed(lab.ssh(node, "", user, tty=True, input=f"unset HISTFILE; {PRINT}\n").stdout)
        else:
            clean = f"runuser -u {user} -- env -i HOME=$(echo ~{user}) PATH=/usr/bin:/bin setsid -w"
            yield parsed(node.run(f"{clean} {command}").stdout)


def append(node, path, text):
    node.run(["runuser", "-u", "ops", "--", "tee", "-a", path], input=text)
