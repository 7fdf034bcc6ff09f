"""Hostile sizes, each read by a process that has a cap on memory and on processor time."""

import subprocess
import sys

import pytest

from winnode.sources import MAX_BYTES

READER = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
from winnode.cli.main import run
sys.exit(run(["config", "-"]))
"""


def filled(start, unit, end=""):
    return start + unit * ((MAX_BYTES - len(start) - len(end)) // len(unit)) + end


def numbered(unit, count):
    return "".join(unit.format(n=n, last=n - 1, high=n // 250, low=n % 250) for n in range(1, count + 1))


CASES = {
    "size": (filled("", "#") + "#", "larger than 1 MiB"),
    "brackets": (filled("", "["), "nesting depth"),
    "few brackets": ("[" * 40 + "]" * 40, "nested more than 32"),
    "dashes": (filled("", "- "), "nested more than 32"),
    "alias depth": ("k0: &a0 x\n" + numbered("k{n}: &a{n} [*a{last}]\n", 100), "nested more than 32"),
    "alias values": ("k0: &a0 x\n" + numbered("k{n}: &a{n} [*a{last}, *a{last}]\n", 30), "more than 20000"),
    "alias text": (f"a: &a {'x' * 500_000}\nb: [{'*a, ' * 5000}]", "more than 4 MiB"),
    "alias cycle": ("node: &a {labels: *a}", "no anchor has that name"),
    "values": (filled("a: [", "b,", "]"), "more than 20000"),
    "documents": (filled("", "---\n"), "more than 20000"),
    "bad documents": (numbered("---\nnode: {{nothing{n}: 1}}\n", 3900), "only the first 100"),
    "unknown keys": ("kind: NodeSpec\n" + numbered("key{n}: 1\n", 9000), "only the first 100"),
    "commas": (filled("cluster:\n dns: ", "a,"), "more than 1000 items"),
    "flags": (filled("KUBELET_ARGS: --a=", 'a""'), "longer than the 32767"),
    "label": (filled("node:\n taints: ", "a."), "expected key=value"),
    "digits": (filled("logs:\n keep: ", "1"), "whole number"),
    "duration": (filled("timeouts:\n lock: ", "1s", "x"), "expected a duration"),
    "pem": (filled("CA_CERT: ", "-----BEGIN CERTIFICATE-----a"), "a whole certificate"),
    "address": (filled("windows:\n environment:\n  A: ", "://a:b", "@"), "every user"),
    "command": (filled("kubeadm join cp --token ", 'a"a"'), "expected a bootstrap token"),
    "commands": (numbered("kubeadm join a{n} --token b\n", 30_000), "30000 different join commands"),
    "command flags": (filled("kubeadm join ", "--x "), "unknown flag"),
    "no-break spaces": (filled("", "\xa0\n")[:600_000], "it is empty"),
    "blank lines": (filled("", " \n"), "it is empty"),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_refused_within_the_caps(case):
    text, message = CASES[case]
    result = subprocess.run([sys.executable, "-c", READER], input=text, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert len(result.stderr) < 20_000
