"""The hypervisor, through its own virsh, for what the libvirt provider cannot do."""

from dataclasses import dataclass
from xml.etree import ElementTree

from .programs import Programs
from .step import StepFailed


@dataclass(frozen=True)
class Virsh:
    host: Programs
    uri: str

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        command = ["virsh", "--quiet", "--connect", self.uri, *arguments]
        try:
            return self.host(*command, stdin=stdin, step=f"virsh {arguments[0]}").strip()
        except StepFailed as failure:
            raise type(failure)(failure.node, failure.step, " ".join(failure.cause.split())) from None

    def xml(self, *arguments: str) -> ElementTree.Element:
        return ElementTree.fromstring(self(*arguments))
