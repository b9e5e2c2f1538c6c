"""The image of kube-router, which enforces NetworkPolicy in every cluster."""

from kubehatch.render.network_policy import IMAGE
from tests.lab import golang
from tests.lab.cache import scripted
from tests.lab.layout import SOURCE

PROGRAM = golang.compiled(
    "kube-router",
    SOURCE / "programs" / "kube-router",
    "kube-router",
    "github.com/cloudnativelabs/kube-router/v2/cmd/kube-router",
)
IPSET = scripted("ipset", SOURCE / "recipes" / "ipset.sh")
RECIPE = (PROGRAM, IPSET, IMAGE, SOURCE / "firewall.py")

_LIBRARIES = "usr/lib/x86_64-linux-gnu"


def publish(storage, layer, debian):
    """`layer` makes one that also has the libraries of its programs."""
    unpacked = debian / "unpacked"
    iptables = {f"usr/sbin/iptables{verb}": "xtables-nft-multi" for verb in ("", "-save", "-restore")}
    files = [unpacked / "usr/sbin/xtables-nft-multi", *unpacked.glob(f"{_LIBRARIES}/xtables/lib[xi][tp]*.so")]
    iptables |= {str(file.relative_to(unpacked)): file for file in files}
    own = {"usr/local/bin/kube-router": PROGRAM.path / "kube-router", "usr/sbin/ipset": IPSET.path / "ipset"}
    own |= {f"{_LIBRARIES}/{file.name}": file for file in IPSET.path.glob("libipset.*")}
    storage.image(IMAGE.partition("/")[2], [layer(iptables), storage.layer(own)], Entrypoint=["kube-router"])
