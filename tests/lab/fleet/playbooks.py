"""Runs the shipped playbooks."""

import json
import re
from dataclasses import dataclass

from tests.lab.fleet.programs import DEPLOY, ansible_bin, run
from tests.support.machine import WINNODE


@dataclass
class Played:
    code: int
    text: str

    def hosts(self, outcome):
        """Those for which the recap counts that outcome."""
        recap = self.text.rpartition("PLAY RECAP")[2]
        return set(re.findall(rf"^(\S+) +: .*\b{outcome}=[1-9]", recap, re.MULTILINE))

    @property
    def changed(self):
        assert self.code == 0, self.text
        return self.hosts("changed")


def play(home, name, inventory, *options, seconds=300, **variables):
    command = [ansible_bin() / "ansible-playbook", "-i", inventory, DEPLOY / "ansible" / f"{name}.yml", *options]
    # Sandboxes must do with ansible-core alone.
    done = run(command, home, seconds=seconds, ANSIBLE_COLLECTIONS_SCAN_SYS_PATH="false", **variables)
    return Played(done.returncode, done.stdout + done.stderr)


def write_inventory(home, names, **variables):
    local = {
        "ansible_connection": "local",
        "ansible_pipelining": True,
        "ansible_python_interpreter": "{{ ansible_playbook_python }}",
        "winnode_sandbox_command": WINNODE,
    }
    path = home / "inventory.json"
    path.write_text(json.dumps({"windows_nodes": {"hosts": dict.fromkeys(names), "vars": local | variables}}))
    return path


def extra(**variables):
    return f"--extra-vars={json.dumps(variables)}"
