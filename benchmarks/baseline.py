"""A cluster by hand: init, the workers side by side, the control planes in turn, and a wait for Ready.

It gets every advantage: its hosts are prepared before the clock starts, its commands need no SSH, and it sets up no
virtual IP and checks neither DNS nor kubelet certificates.
"""

import json
from concurrent.futures import ThreadPoolExecutor

from kubehatch.render.documents import to_yaml
from tests.lab import settings

_UNIT = """[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \\
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS
"""
_SKIP = "--ignore-preflight-errors=SystemVerification"


def staged(control_planes, workers):
    """Gets the hosts ready, and returns the call to time."""
    first = control_planes[0]
    for host in (*control_planes, *workers):
        _prepare(host)
    first.run("tee", "/root/kubeadm.yaml", input=_configuration(first))
    return lambda: _create(control_planes, workers)


def _create(control_planes, workers):
    first, *others = control_planes
    output = first.run("kubeadm", "init", "--config=/root/kubeadm.yaml", "--upload-certs", _SKIP).split()
    join = ["kubeadm", "join", f"{first.address}:6443", _SKIP]
    for flag in ("--token", "--discovery-token-ca-cert-hash"):
        join += [flag, output[output.index(flag) + 1]]
    with ThreadPoolExecutor() as pool:
        joining = [pool.submit(host.run, *join) for host in workers]
        for host in others:
            host.run(*join, "--control-plane", "--certificate-key", output[output.index("--certificate-key") + 1])
    for job in joining:
        job.result()
    nodes = [f"node/{host.name}" for host in (*control_planes, *workers)]
    # A join can end before its Node is there, and a wait for Ready fails on one that is not.
    for condition in ("create", "condition=Ready"):
        first.run(
            "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "wait", f"--for={condition}", *nodes, "--timeout=5m"
        )


def _prepare(host):
    subnet = f"10.244.{host.address.rpartition('.')[2]}.0/24"
    bridge = {"type": "bridge", "isDefaultGateway": True, "ipam": {"type": "host-local", "subnet": subnet}}
    network = {"cniVersion": "1.0.0", "name": "plain", "plugins": [bridge]}
    host.run("tee", "/etc/cni/net.d/10-routed.conflist", input=json.dumps(network))
    host.run("install", "-D", "/dev/stdin", "/etc/systemd/system/kubelet.service.d/kubeadm.conf", input=_UNIT)
    host.run("ln", "-s", f"/opt/kubehatch/kubelet-{settings.VERSION}/kubelet", "/usr/local/bin")
    host.run("tee", "--append", "/etc/hosts", input=f"{host.address} {host.name}\n")
    host.run("systemctl", "daemon-reload")


def _configuration(first):
    site = settings.for_containers([first])
    cluster = {
        "kubernetesVersion": settings.VERSION,
        "controlPlaneEndpoint": first.address,
        "networking": {"podSubnet": "10.244.0.0/16"},
        "etcd": {"local": {"imageTag": f"{site['versions']['etcd']}-0"}},
    }
    return to_yaml(
        {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration"} | cluster,
        {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"} | site["kubelet"],
        {"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration", "mode": "nftables"}
        | site["kubeProxy"],
    )
