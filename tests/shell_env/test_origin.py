"""Which line has the last word on a variable, in a node's real shells."""

import json
import sys

ASK = """
import json, sys
from functools import partial
from remedy.engine.fleet.link import Link
from remedy.facts.shell_trace import origin_of_variable
from remedy.node.observations import Observations
from remedy.node.view import View
from remedy.transport.connections import ConnectionOptions, Connections

host = {"ansible_host": sys.argv[1], "ansible_user": "ops"}
link = Link("n", Connections(ConnectionOptions(), lambda _: host), 60)
node = View.of_targets("n", Observations(partial(link.ask, become=True)))
origins = lambda name: [origin_of_variable(node, sys.argv[2], name, prompt=each) for each in (False, True)]
print(json.dumps({name: origins(name) for name in "ABCDEFG"}))
link.close()
"""


def test_the_last_word_in_bash_and_zsh(lab, node):
    def origins(user):
        return json.loads(lab.run([sys.executable, "-c", ASK, node.address, user], check=True).stdout)

    node.write("/etc/environment", "# site\nA=pam\nB=pam\nF=pam\n")
    node.write("/etc/profile.d/site.sh", "export B=site\n")
    node.write("/opt/team.sh", "\nif true; then\n  export X='a E=b' C='two words'\nfi\n")
    top = '. /opt/team.sh 2>/dev/null\n(export E=1); x=$(export E=2)\nexport F="${F:-default}"\n'
    node.write("/root/.bashrc", top + '[ -n "$PS1" ] || return\nD=1; export D\nunset G\n')
    node.write("/home/ops/.zshenv", top.replace(" 2>/dev/null", ""), owner="ops")
    node.write("/home/ops/.zshrc", "D=1; export D\n", owner="ops")
    node.run("chsh -s /usr/bin/zsh ops")
    both = {
        "A": ["/etc/environment:2"] * 2,
        "C": ["/opt/team.sh:3"] * 2,
        "E": [None, None],
        "F": ["/etc/environment:4"] * 2,
    }
    assert origins("root") == both | {
        "B": ["/etc/environment:3", "/etc/profile.d/site.sh:1"],
        "D": [None, "/root/.bashrc:5"],
        "G": [None, "/root/.bashrc:6"],
    }
    assert origins("ops") == both | {
        "B": ["/etc/environment:3"] * 2,
        "D": [None, "/home/ops/.zshrc:1"],
        "G": [None, None],
    }
