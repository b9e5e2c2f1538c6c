"""A web server, a NetworkPolicy that lets only friends in, and clients on its own node and on another."""

from tests.lab.waiting import until
from tests.live import probes

_CLIENTS = {"friend": "controller-01", "stranger": "controller-01", "neighbour": "compute-01"}
_POLICY = {
    "apiVersion": "networking.k8s.io/v1",
    "kind": "NetworkPolicy",
    "metadata": {"name": "friends-only"},
    "spec": {
        "podSelector": {"matchLabels": {"app": "guarded"}},
        "ingress": [{"from": [{"podSelector": {"matchLabels": {"client": "friend"}}}], "ports": [{"port": 80}]}],
    },
}


def reaches(stack, client):
    address = stack.get("service", "guarded")["spec"]["clusterIP"]
    answer = stack.kubectl("exec", client, "--", "wget", "-qO-", "-T2", f"http://{address}", fails=None)
    assert answer.startswith(("guarded-", "wget: ")), answer
    return answer.startswith("guarded-")


def require_enforcement(stack):
    clients = [probes.pod(name, node) for name, node in _CLIENTS.items()]
    for client in clients:
        client["metadata"]["labels"] = {"client": client["metadata"]["name"]}
    probes.run(stack, *probes.web("guarded", node="compute-01"), *clients)
    until(lambda: all(reaches(stack, name) for name in _CLIENTS), "every client to get through with no policy")
    probes.run(stack, _POLICY)
    until(lambda: not reaches(stack, "stranger"), "the policy to block a client on another node", seconds=20)
    assert not reaches(stack, "neighbour")
    assert reaches(stack, "friend")
