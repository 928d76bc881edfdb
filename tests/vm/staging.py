def at_login(lab, node, commands):
    """Each command's output, from one login."""
    done = lab.ssh(node, "".join(f'echo "$({command})"\n' for command in commands.values()))
    return dict(zip(commands, done.stdout.splitlines(), strict=True))


def rc_local(node, script):
    node.write("/etc/rc.local", f"#!/bin/bash\n{script}\n", mode=0o755)
    node.run("restorecon /etc/rc.local; /etc/rc.local")
