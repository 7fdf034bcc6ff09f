import json

import msgspec
import pytest

from tests.kube.scripted_server import DRIP_BODY, DRIP_HEADERS, hang_up, reply, stall
from tests.support.authority import Authority
from winnode.host.http import CertificateError
from winnode.kube.api import ApiError
from winnode.kube.http_api import MAX_REPLY, HttpApi

CALLS = {"get": lambda api: api.get("/x"), "watch": lambda api: list(api.watch("/x", "node", 1))}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("fault", [stall, DRIP_HEADERS, DRIP_BODY], ids=["stall", "drip-headers", "drip-body"])
def test_a_slow_server_runs_into_the_deadline(host, serve, fault, call):
    with pytest.raises(TimeoutError):
        CALLS[call](HttpApi(host, serve(fault).credentials, timeout=0.2))


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "fault",
    [hang_up, reply({}, missing=5), *map(reply, (b'{"a":', b"<html>", b"[]", b'{"a":"\xff"}', b'{"a":' * 100_000))],
    ids=["hang-up", "cut", "half", "html", "list", "not-utf-8", "deep"],
)
def test_a_broken_reply_is_a_failure_and_never_an_absent_object(host, serve, fault, call):
    with pytest.raises(OSError, match=r"127\.0\.0\.1"):
        CALLS[call](HttpApi(host, serve(fault).credentials))


@pytest.mark.parametrize("call", CALLS)
def test_a_huge_reply_is_refused(host, serve, call):
    with pytest.raises(OSError, match="longer than"):
        CALLS[call](HttpApi(host, serve(reply(b" " * (MAX_REPLY + 1))).credentials, timeout=60))


def test_no_credential_follows_a_redirect(host, serve):
    other = serve(reply({}))
    server = serve(reply({}, 307, {"Location": other.url}), authority=other.authority)
    with pytest.raises(ApiError, match="redirect"):
        HttpApi(host, server.credentials).get("/x")
    assert other.seen == []


def test_no_credential_reaches_a_server_of_another_ca(host, serve):
    server = serve(reply({}))
    with pytest.raises(CertificateError):
        HttpApi(host, msgspec.structs.replace(server.credentials, ca=Authority().certificate)).get("/x")
    assert server.seen == []


def test_no_credential_goes_over_plain_http(host, serve):
    server = serve(reply({}))
    with pytest.raises(OSError, match="https://"):
        HttpApi(host, msgspec.structs.replace(server.credentials, server=server.url.replace("s:", ":"))).get("/x")
    assert host.http.sent == []


@pytest.mark.parametrize(("header", "seconds"), [("2", 2), ("86400", 60), ("soon", None), ("-1", None)])
def test_a_rate_limit_tells_how_long_to_wait(host, serve, header, seconds):
    with pytest.raises(ApiError) as caught:
        HttpApi(host, serve(reply(b"slow down", 429, {"Retry-After": header})).credentials).get("/x")
    assert (caught.value.status, caught.value.retry_after) == (429, seconds)


def test_a_failure_is_one_short_printable_line(host, serve):
    server = serve(reply({"message": "\x1b[2Jno\nway" + "!" * 5000}, 403))
    with pytest.raises(ApiError) as caught:
        HttpApi(host, server.credentials).get("/x")
    assert str(caught.value).isprintable()
    assert "no way" in caught.value.message
    assert len(caught.value.message) == 500


def test_a_watch_gives_states_until_its_error(host, serve):
    events = [("ADDED", {"n": 1}), ("BOOKMARK", {}), ("MODIFIED", {"n": 2}), ("ERROR", {"code": 410})]
    body = "".join(json.dumps({"type": kind, "object": state}) + "\n" for kind, state in events)
    states = HttpApi(host, serve(reply(body.encode())).credentials).watch("/x", "node", 5)
    assert [next(states), next(states)] == [{"n": 1}, {"n": 2}]
    with pytest.raises(ApiError, match="410"):
        next(states)
