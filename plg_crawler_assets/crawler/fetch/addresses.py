"""The public-address rule, applied to the very address that a socket is about to connect to."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp import AddrInfoType

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


class NotPublicError(OSError):
    pass


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        # These forms carry an IPv4 address, and that is where the packets end up.
        inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := inner or address.ipv4_mapped or address.sixtofour:
            return is_public(str(inner))
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast


def public_socket(address_info: AddrInfoType) -> socket.socket:
    family, kind, protocol, _, address = address_info
    if not is_public(str(address[0])):
        # One wording for all: aiohttp merges errors that differ into a plain OSError.
        raise NotPublicError("not a public address")
    return socket.socket(family, kind, protocol)
