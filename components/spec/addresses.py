"""Where in the node range everything sits. Offsets count from the start of `network.cidr`."""

import zlib
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network
from typing import NamedTuple

GATEWAY, ENDPOINT, CONTROL_PLANES, ETCD, POOLS = 1, 10, 11, 21, 32
FIXED_SLOTS = 9
"""Control planes and etcd nodes each have this many fixed offsets."""


class Wish(NamedTuple):
    position: int
    name: str
    offset: int


def pool_offset(pool: str, index: int, cidr: IPv4Network) -> int:
    return POOLS + (zlib.crc32(pool.encode()) + index) % _pool_room(cidr)


def place(wishes: Iterable[Wish], taken: set[int], cidr: IPv4Network) -> dict[str, int]:
    """Give each node the offset it wishes for, or the next free one. Nodes that find no room are left out.

    The lower position wins a tie, so a pool that grows into another steps over it and moves nobody.
    """
    placed: dict[str, int] = {}
    displaced = []
    for wish in sorted(wishes):
        if wish.offset in taken or wish.offset >= cidr.num_addresses - 1:
            displaced.append(wish)
        else:
            taken.add(placed.setdefault(wish.name, wish.offset))
    room = _pool_room(cidr)
    for wish in displaced:
        onward = (POOLS + (wish.offset - POOLS + step) % room for step in range(room))
        if (free := next((offset for offset in onward if offset not in taken), None)) is None:
            break
        taken.add(placed.setdefault(wish.name, free))
    return placed


def pod_prefix(cidr: IPv4Network, pod_cidr: IPv4Network) -> int:
    return pod_cidr.prefixlen + 32 - cidr.prefixlen


def pod_subnet(address: IPv4Address, cidr: IPv4Network, pod_cidr: IPv4Network) -> IPv4Network:
    prefix = pod_prefix(cidr, pod_cidr)
    return IPv4Network((int(pod_cidr[0]) + ((int(address) - int(cidr[0])) << (32 - prefix)), prefix))


def mac(address: IPv4Address) -> str:
    """A locally administered MAC that holds the whole address, so that neighbours' caches outlive a rebuild."""
    return (b"\x52\x4b" + address.packed).hex(":")


def extra_mac(address: IPv4Address, nic: str) -> str:
    """Its first two bytes come from the NIC's name, and are never those of a first NIC."""
    digest = zlib.crc32(nic.encode())
    return (bytes([digest & 0xF0 | 0x06, digest >> 8 & 0xFF]) + address.packed).hex(":")


def _pool_room(cidr: IPv4Network) -> int:
    return cidr.num_addresses - 1 - POOLS
