"""One GET: credentials, the proxy, redirects, and what a status means."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from urllib.parse import quote, urljoin, urlsplit

from winnode.fetch.attempt import Attempt
from winnode.fetch.failures import Refused, Transient
from winnode.fetch.settings import FetchSettings
from winnode.host import Host
from winnode.host.http import CertificateError, Request, Response, Tls
from winnode.host.proxy import basic_credential, proxy_for

NOT_FOUND = "download-not-found"
MAX_REDIRECTS = 10
_PROXY_FIX = "check the proxy's user and password, and that it allows this host"


@dataclass(frozen=True)
class Place:
    url: str = field(repr=False)
    authorization: str | None = field(default=None, repr=False)


class Requests:
    def __init__(self, host: Host, settings: FetchSettings) -> None:
        self._host, self._settings = host, settings

    def origin(self, attempt: Attempt) -> Place:
        url, authorize = attempt.url, self._settings.authorize
        return Place(url, basic_credential(url) or (authorize(url) if authorize else None))

    def get(self, attempt: Attempt, place: Place, headers: Mapping[str, str]) -> tuple[Response, Place]:
        """A reply with status 200, 206 or 416, and where it came from."""
        for _ in range(MAX_REDIRECTS + 1):
            with attempt.on_network():
                response = self._send(place, headers)
            if response.status == 200 or (response.status in (206, 416) and "Range" in headers):
                return response, place
            response.close()
            if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
                raise self._failure(response)
            place = Place(_redirected(place.url, response.headers["location"]))
        raise Refused("download-redirect", f"more than {MAX_REDIRECTS} redirects", "check the address")

    def _send(self, place: Place, headers: Mapping[str, str]) -> Response:
        settings = self._settings
        request = Request(
            place.url,
            headers={**headers, "Authorization": place.authorization} if place.authorization else headers,
            timeout=settings.stall,
            tls=Tls(extra_ca=settings.extra_ca),
            proxy=proxy_for(place.url, settings.proxy, settings.exempt),
        )
        try:
            return self._host.http.send(request)
        except CertificateError as error:
            fix = "add the server's CA to the trusted certificates, and check this machine's clock"
            raise Refused("download-untrusted", str(error), fix) from None
        except PermissionError as error:
            raise Refused("proxy-refused", str(error), _PROXY_FIX) from None

    def _failure(self, response: Response) -> Exception:
        status = response.status
        cause = f"the server answered {status}"
        if status in (408, 425, 429) or status >= 500:
            return Transient(cause, self._seconds(response.headers.get("retry-after", "")))
        if status == 404:
            return Refused(NOT_FOUND, cause, "check the address and the version")
        if status == 407:
            return Refused("proxy-refused", "the proxy answered 407", _PROXY_FIX)
        return Refused("download-refused", cause, "check the address, and that its credential or signature is valid")

    def _seconds(self, retry_after: str) -> float:
        if re.fullmatch(r"[0-9]{1,9}", retry_after):
            return float(retry_after)
        with suppress(ValueError, OverflowError):
            return max(0.0, parsedate_to_datetime(retry_after).timestamp() - self._host.clock.now())
        return 0.0


def is_secure(url: str) -> bool:
    return urlsplit(url).scheme == "https"


def _redirected(url: str, location: str) -> str:
    try:
        target = urljoin(url, quote(location, safe="%/:?#[]@!$&'()*+,;=", encoding="latin-1"))
        parts = urlsplit(target)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise Refused("download-redirect", "a redirect leads to no web address", "check the address")
    if is_secure(url) and not is_secure(target):
        raise Refused("download-insecure", "a redirect leads to plain HTTP", "use a mirror that stays on HTTPS")
    return target
