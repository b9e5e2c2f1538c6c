"""Container hosts by role, stock or already prepared."""

from kubehatch.operations import linux
from kubehatch.operations.live import LiveCluster
from kubehatch.operations.pki import Keys
from kubehatch.spec import parse, resolve
from tests.lab import hosts, parts, settings


class Fleet:
    """Hands out running hosts, and removes them all at the end. A prepared host has the downloads and images."""

    def __init__(self, prepared=True, version=settings.VERSION):
        self._template = _prepared_template(version) if prepared else None
        self._hosts = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for host in self._hosts.values():
            host.remove()

    def __getitem__(self, name):
        return self._hosts[name]

    def control_planes(self, count):
        return self._start("controller", 11, count)

    def etcd(self, count):
        return self._start("etcd", 21, count)

    def workers(self, count):
        return self._start("compute", 101, count)

    def _start(self, prefix, first, count):
        names = [f"{prefix}-{number + 1:02}" for number in range(count)]
        new = {
            name: hosts.Host(name, first + n, self._template) for n, name in enumerate(names) if name not in self._hosts
        }
        for host in new.values():
            host.remove()
        self._hosts |= new
        hosts.start_all(new.values())
        return [self._hosts[name] for name in names]


def _prepared_template(version):
    name = f"prepared-{version}-{parts.DOWNLOADS.path.name}-{parts.REGISTRY.path.name}"
    if not hosts.has_template(name):
        host = hosts.Host("template", 250)
        host.wipe()
        try:
            # The user's own cache would keep an image whose tag the lab has since given to another.
            chosen = settings.for_containers([host], kubernetesVersion=version, downloads={"cache": "none"})
            plan = resolve(parse(chosen))
            with LiveCluster(plan, Keys.generate("ECDSA-P256")) as cluster:
                linux.prepare(cluster, plan.nodes[0], prepared="")
            host.run("systemctl", "stop", "containerd")
            host.kill()
            host.save_as(name)
        finally:
            host.remove()
    return name
