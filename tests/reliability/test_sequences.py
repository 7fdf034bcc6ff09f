"""Random lives of a node. After each event it converges, is then left alone, and has touched nothing foreign."""

import random
from pathlib import PureWindowsPath

import pytest

from tests.reliability.effort import EFFORT, LONG, SEED
from tests.support.kinds import KINDS, next_version
from tests.support.machine import Machine, settings, winnode
from tests.support.snapshots import differences, settings_of, starts, whole_state
from winnode.host.network import FirewallRule
from winnode.host.registry import ENVIRONMENT_KEY, Value
from winnode.host.services import ServiceConfig
from winnode.sandbox.faults import FAULTS

SEQUENCES = 10_000 if LONG else 12 * EFFORT
EVENTS = 6
FOREIGN_FILE = PureWindowsPath(r"C:\Program Files\containerd\notes.txt")
CHANGES = [
    lambda dice: settings(kubelet__args__v=dice.randint(1, 9)),
    lambda dice: settings(kubelet__config__maxPods=dice.randint(10, 99)),
    lambda dice: settings(kubeProxy__args__v=dice.randint(1, 9)),
    lambda dice: settings(windows__environment__COLOUR=dice.choice(["red", "green", "null"])),
    lambda dice: settings(windows__firewall=dice.choice(["rules", "off"])),
    lambda dice: settings(addons__csiProxy__enabled=dice.choice(["true", "false"])),
    lambda dice: settings(logs__separateErrors=dice.choice(["true", "false"])),
    lambda dice: settings(proxy__url=dice.choice(["http://proxy.example.test:3128", "null"])),
    lambda dice: settings(paths__kubeletConfig=rf"C:\settings\{dice.randint(1, 3)}\kubelet.yaml"),
]
FATAL_CHANGE = ["--set", r"kubelet.args.client-ca-file=C:\absent.crt"]


class Life:
    def __init__(self, directory, dice):
        self.dice, self.machine, self.version = dice, Machine(directory, features=["Containers"]), None
        self.sources = KINDS[dice.choice(sorted(KINDS))]
        self.machine.do("plan", *self.sources)
        host = self.machine.host
        host.files.make_directory(FOREIGN_FILE.parent)
        host.files.write(FOREIGN_FILE, b"not winnode's")
        host.registry.set(ENVIRONMENT_KEY, "FOREIGN", Value("string", "yes"))
        host.firewall.put(FirewallRule("zz foreign", "tcp", "3389"))
        host.services.create("foreign", ServiceConfig(r"C:\foreign.exe"))
        self.foreign, self.new = self.what_is_foreign(), settings_of(self.machine)

    def what_is_foreign(self):
        host = self.machine.host
        registry = host.registry.get(ENVIRONMENT_KEY, "FOREIGN")
        return (
            host.files.read(FOREIGN_FILE),
            registry,
            host.firewall.rule("zz foreign"),
            host.services.config("foreign"),
        )

    def happen(self):
        events = (self.change, self.fail, self.reboot, self.fault, self.fault, self.upgrade, self.reset)
        event = self.dice.choice(events) if self.version else self.join
        print(event.__name__, event())
        assert self.what_is_foreign() == self.foreign
        if self.version:
            counts = starts(self.machine)
            assert self.machine.do("join").changes == []
            assert starts(self.machine) == counts

    def join(self):
        self.version = self.machine.do("join", *self.sources, *settings(node__replace="true")).json["kubernetes"]
        return self.sources

    def change(self):
        change = self.dice.choice(CHANGES)(self.dice)
        self.machine.do("join", *change)
        return change

    def fail(self):
        change = self.dice.choice(CHANGES)(self.dice)
        self.machine.do("plan", *change)  # gives the sandbox the programs that the spec expects to find
        self.machine.attempt("doctor", "--fix")  # going back includes the service's upkeep
        before = whole_state(self.machine)
        assert self.machine.attempt("join", *change, *FATAL_CHANGE).error == "service-stopped"
        assert differences(whole_state(self.machine), before) == {}
        return change

    def reboot(self):
        self.machine.sandbox("reboot")

    def fault(self):
        fault = self.dice.choice(sorted(set(FAULTS) - {"stuck-service"}))  # that one only takes time
        reply = winnode("sandbox", "break", self.machine.directory, fault, "--json")
        assert reply.code == 0 or reply.error == "fault-not-applicable", reply.text
        by_boot = self.dice.random() < 0.5
        self.reboot() if by_boot else self.machine.do("join")
        return fault, by_boot

    def upgrade(self):
        self.version = self.machine.do("upgrade", *next_version(self.version), "--yes").json["kubernetes"]

    def reset(self):
        self.machine.do("reset", "--yes")
        self.version = None
        assert differences(settings_of(self.machine), self.new) == {}


@pytest.mark.parametrize("number", range(SEQUENCES))
def test_a_node_converges_after_any_sequence_of_events(tmp_path, number):
    life = Life(tmp_path, random.Random(f"{SEED} {number}"))
    for _ in range(EVENTS):
        life.happen()
