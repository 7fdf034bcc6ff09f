"""Network adapters. A NIC under a switch has no IP stack, so it shows only in the table of interfaces."""

from ctypes import addressof, byref, create_string_buffer, wstring_at
from ipaddress import IPv4Address, IPv6Address
from typing import Any

from winnode.host import errors
from winnode.host.errors import HostError
from winnode.host.network import Adapter
from winnode.windows import ip_helper
from winnode.windows import structures as c

_SKIP_ANYCAST_AND_MULTICAST = 0x6
_BUFFER_OVERFLOW = 111
_NO_DATA = 232
_LOOPBACK_AND_TUNNEL = (24, 131)
_HARDWARE, _FILTER = 0x1, 0x2
_NOT_PRESENT = 6
_PREFERRED = 4  # duplicate address detection has passed
_SWITCH_PORT = "vEthernet"  # the same in every language, unlike the description


def read_adapters() -> list[Adapter]:
    memory = _addresses()
    first = None if memory is None else addressof(memory)
    stacks = {stack.Luid: stack for stack in ip_helper.chain(c.IP_ADAPTER_ADDRESSES, first)}
    adapters = []
    for row in ip_helper.table("GetIfTable2", c.MIB_IF_TABLE2):
        flags, stack = row.InterfaceAndOperStatusFlags, stacks.get(row.InterfaceLuid)
        is_nic = flags & _HARDWARE and row.OperStatus != _NOT_PRESENT
        if row.Type in _LOOPBACK_AND_TUNNEL or flags & _FILTER or (stack is None and not is_nic):
            continue
        name = wstring_at(row.Alias)
        mac = bytes(row.PhysicalAddress)[: row.PhysicalAddressLength].hex("-").upper()
        settings = {} if stack is None else _settings(stack, row.InterfaceIndex)
        adapters.append(Adapter(row.InterfaceIndex, name, mac, name.startswith(_SWITCH_PORT), **settings))
    return sorted(adapters, key=lambda adapter: adapter.index)


def _addresses() -> Any:
    size = c.DWORD(1 << 15)
    while True:  # each round has the size that the last one asked for
        memory = create_string_buffer(size.value)
        arguments = 0, _SKIP_ANYCAST_AND_MULTICAST, None, memory, byref(size)
        code = ip_helper.call("GetAdaptersAddresses", *arguments, allow=(_BUFFER_OVERFLOW, _NO_DATA))
        if code != _BUFFER_OVERFLOW:
            return None if code else memory


def _address(item: Any) -> IPv4Address | IPv6Address:
    return ip_helper.read_address(c.SOCKADDR_INET.from_address(item.Address.lpSockaddr))


def _settings(stack: c.IP_ADAPTER_ADDRESSES, index: int) -> dict[str, Any]:
    own = ip_helper.chain(c.IP_ADAPTER_UNICAST_ADDRESS, stack.FirstUnicastAddress)
    usable = [item for item in own if item.DadState == _PREFERRED and not _address(item).is_link_local]
    usable.sort(key=lambda item: _address(item).version)
    servers = map(_address, ip_helper.chain(c.IP_ADAPTER_DNS_SERVER_ADDRESS, stack.FirstDnsServerAddress))
    searched = [wstring_at(item.String) for item in ip_helper.chain(c.IP_ADAPTER_DNS_SUFFIX, stack.FirstDnsSuffix)]
    return {
        "addresses": tuple(f"{_address(item)}/{item.OnLinkPrefixLength}" for item in usable),
        # Windows lists three site-local placeholders where no IPv6 server is set.
        "dns_servers": tuple(str(ip) for ip in servers if not (isinstance(ip, IPv6Address) and ip.is_site_local)),
        "dns_suffixes": tuple(dict.fromkeys(filter(None, [stack.DnsSuffix, *searched]))),
        "forwarding": _forwards(index),
    }


def _forwards(index: int) -> bool:
    try:
        return bool(ip_helper.interface_row(index).ForwardingEnabled)
    except HostError as error:
        if error.code == errors.NOT_FOUND:  # it has no IPv4, or has just gone
            return False
        raise
