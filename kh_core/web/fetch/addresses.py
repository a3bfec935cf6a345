"""Which addresses the fetcher may connect to."""

import socket
from collections.abc import Callable, Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from kh_core.web.fetch.errors import FetchError

Resolver = Callable[[str], list[str]]

HUB_SETTING = "web.allow_private_hosts"
_NAT64 = IPv6Network("64:ff9b::/96")


def system_resolver(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def _destination(text: str) -> IPv4Address | IPv6Address:
    """An IPv6 address that only wraps an IPv4 one is judged as that."""
    address = ip_address(text)
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or site_local)


class AddressPolicy:
    """Public addresses, and the private names, addresses and ranges that are allow-listed."""

    def __init__(self, allowed: Iterable[str], setting: str = HUB_SETTING) -> None:
        """`setting` is where in the catalog they are allowed."""
        self._setting = setting
        self._names: set[str] = set()
        self._ranges: list[IPv4Network | IPv6Network] = []
        for entry in allowed:
            try:
                self._ranges.append(ip_network(entry.strip("[] "), strict=False))
            except ValueError:
                self._names.add(entry.strip().lower().rstrip("."))

    def permitted(self, host: str, resolver: Resolver = system_resolver) -> list[str]:
        """Those of a host's addresses that may be used. It is an error if there are none."""
        try:
            addresses = [host] if is_address(host) else resolver(host)
        except (OSError, UnicodeError):
            raise FetchError(f"the name {host} could not be resolved", transient=True) from None
        named = self.allows_any_address(host)
        usable = [address for address in dict.fromkeys(addresses) if named or self._allows(address)]
        if not usable:
            raise FetchError(f"{host} is a private address; to read it, add it to {self._setting} in kh.yaml")
        return usable

    def allows_any_address(self, host: str) -> bool:
        return host.rstrip(".") in self._names

    def _allows(self, text: str) -> bool:
        address = _destination(text)
        return _is_public(address) or any(address in allowed for allowed in self._ranges)
