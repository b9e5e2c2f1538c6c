"""The site's name servers and time servers, as values of a node's preparation."""

from ..spec import Plan


def values(plan: Plan) -> dict[str, list[str]]:
    """Only those that are set, so that the preparation of every other cluster stays as it is."""
    network = plan.spec.network
    lists = {"DNS_SERVERS": network.dns_servers, "TIME_SERVERS": network.time_servers}
    return {name: list(map(str, servers)) for name, servers in lists.items() if servers}
