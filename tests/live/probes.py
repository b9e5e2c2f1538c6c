"""Ways to look at a live cluster that owe nothing to the product's own code."""

import base64
import json
import ssl
import subprocess
import threading
import time

import urllib3
import yaml
from cryptography import x509

from tests.lab.waiting import until

BUSYBOX = "registry.k8s.io/lab/busybox:1"


def hold_package_lock(host, seconds):
    """As first-boot updates do. The holder is the unit `updates`."""
    hold = f"import fcntl, time; fcntl.lockf(f := open('/var/lib/dpkg/lock-frontend', 'w'), 2); time.sleep({seconds})"
    host.run("systemd-run", "--unit=updates", "--remain-after-exit", "python3", "-c", hold)
    until(lambda: "lock-frontend" in host.run("lslocks"), "the lock")


def pod(name, node=None):
    spec = {"containers": [{"name": "main", "image": BUSYBOX, "command": ["sh", "-c", "echo alive; exec sleep 9999"]}]}
    spec |= {"terminationGracePeriodSeconds": 0, "tolerations": [{"operator": "Exists"}], "nodeName": node}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def web(name="web", replicas=1, node=None, min_available=None, node_port=None):
    """A Deployment that serves its pod's name, and its Service."""
    labels = {"app": name}
    container = {
        "name": "main",
        "image": BUSYBOX,
        "command": ["sh", "-c", "mkdir /www; hostname >/www/index.html; exec httpd -f -vv -p 0.0.0.0:80 -h /www"],
        "readinessProbe": {"tcpSocket": {"port": 80}, "periodSeconds": 1},
    }
    spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
    spec = {"containers": [container], "terminationGracePeriodSeconds": 2}
    spec["topologySpreadConstraints"] = [spread | {"labelSelector": {"matchLabels": labels}}]
    spec["nodeSelector"] = {"kubernetes.io/hostname": node} if node else {}
    selector = {"selector": {"matchLabels": labels}}
    parts = [
        (
            "apps/v1",
            "Deployment",
            selector | {"replicas": replicas, "template": {"metadata": {"labels": labels}, "spec": spec}},
        ),
        ("v1", "Service", {"selector": labels, "type": "NodePort", "ports": [{"port": 80, "nodePort": node_port}]}),
        *([("policy/v1", "PodDisruptionBudget", selector | {"minAvailable": min_available})] if min_available else []),
    ]
    return [{"apiVersion": api, "kind": kind, "metadata": {"name": name}, "spec": body} for api, kind, body in parts]


def run(stack, *objects):
    """Apply the objects, and wait until their pods are ready."""
    until(lambda: "NotFound" not in stack.kubectl("get", "serviceaccount/default", fails=None), "the default account")
    stack.kubectl("apply", "--filename=-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    for item in objects:
        if condition := {"Pod": "Ready", "Deployment": "Available"}.get(item["kind"]):
            stack.kubectl(
                "wait", f"--for=condition={condition}", f"{item['kind']}/{item['metadata']['name']}", "--timeout=300s"
            )


def await_output(stack, expected, *arguments, seconds=90):
    until(
        lambda: expected in stack.kubectl(*arguments, fails=None),
        f"{expected!r} from kubectl {arguments}",
        seconds=seconds,
    )


def require_dns_from_a_pod(stack, name, node=None):
    run(stack, pod(name, node))
    await_output(stack, "10.96.0.1\n", "exec", name, "--", "nslookup", "kubernetes.default.svc.cluster.local")
    stack.kubectl("delete", "pod", name, "--wait=false")


def in_vm(stack, command, node="controller-01"):
    outputs = stack.outputs()
    (stack.folder / "ssh_config").write_text(outputs["sshConfig"])
    (key := stack.folder / "ssh_key").touch(0o600)
    key.write_text(outputs["sshPrivateKey"])
    ssh = ["ssh", "-F", stack.folder / "ssh_config", "-i", key, node, command]
    return subprocess.run(ssh, capture_output=True, text=True, check=True).stdout.strip()


def tokens(stack):
    return stack.get("secrets", "--namespace=kube-system", "--field-selector=type=bootstrap.kubernetes.io/token")[
        "items"
    ]


def cluster_uid(stack, host=None):
    server = [f"--server=https://{host.address}:6443"] if host else []
    return stack.get("namespace", "kube-system", *server)["metadata"]["uid"]


def arguments_of(host, program):
    """The running process's own arguments."""
    return host.run("cat", f"/proc/{pid_of(host, program)}/cmdline").split("\0")


def pid_of(host, program):
    return host.run("pgrep", "--newest", "--exact", program[:15]).strip()


def etcd_voters(host):
    """The members' names, as this host's etcd has them. A learner fails the test."""
    pki = "/etc/kubernetes/pki/etcd"
    tls = ["--cacert", f"{pki}/ca.crt", "--cert", f"{pki}/peer.crt", "--key", f"{pki}/peer.key"]
    answer = host.run(
        "curl", "--silent", "--fail", *tls, "--data", "{}", "https://127.0.0.1:2379/v3/cluster/member/list"
    )
    members = json.loads(answer)["members"]
    assert not any(member.get("isLearner") for member in members), members
    return sorted(member.get("name", "") for member in members)


def holds(host, address):
    return host.running and bool(host.run("ip", "-o", "address", "show", "to", address))


def served_certificate(host, port=6443):
    return x509.load_pem_x509_certificate(ssl.get_server_certificate((host.address, port), timeout=5).encode())


class Poller(threading.Thread):
    """Calls `attempt` again and again, and keeps the longest time between two successes."""

    def __init__(self):
        super().__init__(daemon=True)
        self.successes, self._ending = [time.monotonic()], threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._ending.set()
        self.join()
        self.successes.append(time.monotonic())

    def run(self):
        while not self._ending.wait(0.1):
            try:
                if self.attempt():
                    self.successes.append(time.monotonic())
            except urllib3.exceptions.HTTPError:
                continue

    def await_successes(self, count, seconds=60):
        goal = len(self.successes) + count
        until(lambda: len(self.successes) >= goal, f"{count} more answers", seconds=seconds)

    @property
    def longest_gap(self):
        return max(later - earlier for earlier, later in zip(self.successes, self.successes[1:], strict=False))


class Reader(Poller):
    """Asks a Service, through a node's port."""

    def __init__(self, url):
        super().__init__()
        self._url = url

    def attempt(self):
        return (
            urllib3.request("GET", self._url, timeout=1, retries=False, headers={"Connection": "close"}).status == 200
        )


class Writer(Poller):
    """Writes ConfigMaps through the cluster's endpoint, and remembers those that were acknowledged."""

    def __init__(self, stack):
        super().__init__()
        config = yaml.safe_load(stack.kubeconfig.read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        pem = stack.folder / "writer.pem"
        pem.write_bytes(b"".join(base64.b64decode(user[f"client-{part}-data"]) for part in ("certificate", "key")))
        context = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        context.load_cert_chain(pem)
        self._pool = urllib3.PoolManager(ssl_context=context, retries=False, timeout=1)
        self._url, self._stack = f"{cluster['server']}/api/v1/namespaces/default/configmaps", stack
        self.acknowledged = set()

    def attempt(self):
        name = f"write-{time.monotonic_ns()}"
        if written := self._pool.request("POST", self._url, json={"metadata": {"name": name}}).status == 201:
            self.acknowledged.add(name)
        return written

    def lost(self):
        assert self.acknowledged
        return self.acknowledged - {item["metadata"]["name"] for item in self._stack.get("configmaps")["items"]}
