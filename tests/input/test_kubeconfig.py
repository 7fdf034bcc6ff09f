import base64

import pytest

from tests.input.given import CA, KUBECONFIG, TOKEN, problem_of, spec_of

CA_DATA = base64.b64encode(CA.encode()).decode()


def kubeconfig(user, cluster="", current="second"):
    return f"""\
kind: Config
current-context: {current}
contexts:
- {{name: first, context: {{cluster: other, user: other}}}}
- {{name: second, context: {{cluster: ours, user: me}}}}
clusters:
- {{name: other, cluster: {{server: "https://192.0.2.99"}}}}
- name: ours
  cluster: {{server: "https://192.0.2.10", certificate-authority-data: {CA_DATA}, {cluster}}}
users:
- {{name: other, user: {{token: unrelated}}}}
- {{name: me, user: {{{user}}}}}
"""


def test_a_bootstrap_token_replaces_an_earlier_kubeconfig():
    spec = spec_of(KUBECONFIG, kubeconfig(f"token: {TOKEN}"))
    assert (spec.cluster.server, spec.cluster.ca) == ("https://192.0.2.10", CA)
    assert (spec.kubelet.token, spec.kubelet.kubeconfig) == (TOKEN, None)


@pytest.mark.parametrize("text", [KUBECONFIG.read_text(), kubeconfig("token: long"), kubeconfig("exec: {command: x}")])
def test_any_other_credential_is_kept_as_it_is(text):
    assert spec_of(text).kubelet.kubeconfig.strip() == text.strip()


def test_trailing_blanks_change_nothing():
    assert spec_of(KUBECONFIG.read_text().replace("\n", "  \n\n")) == spec_of(KUBECONFIG.read_text().strip())


def test_only_its_own_document_is_kept():
    text = kubeconfig("token: long")
    assert spec_of(f"node: {{name: a}}\n---\n{text}---\nnode: {{name: b}}").kubelet.kubeconfig == f"---\n{text}"


def test_cluster_info_has_no_user():
    spec = spec_of('{"kind": "Config", "clusters": [{"name": "", "cluster": {"server": "cp:6443"}}], "users": null}')
    assert (spec.cluster.server, spec.kubelet.kubeconfig) == ("https://cp:6443", None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (kubeconfig("token: x", "insecure-skip-tls-verify: true"), "must verify"),
        (kubeconfig("token: x", current="third"), "exactly one context"),
        (kubeconfig("token: x", current=""), "exactly one context"),
        (kubeconfig("token: REDACTED"), "--raw"),
        (kubeconfig("client-certificate-data: eA=="), "users[1].user.client-key-data: missing"),
        (kubeconfig("username: me"), "expected a token"),
        (kubeconfig("Token: x"), "exactly this spelling"),
        (kubeconfig(f"token: {TOKEN}", "tls-server-name: cp"), "tls-server-name"),
        (r"kubelet: {kubeconfig: 'C:\k\config'}", "give it as a source"),
    ],
)
def test_an_unusable_one(text, message):
    assert message in problem_of(text)
