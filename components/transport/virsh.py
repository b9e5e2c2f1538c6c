"""The hypervisor, through virsh, for what the libvirt provider cannot do."""

import os
import subprocess
from dataclasses import dataclass
from xml.etree import ElementTree

from .step import StepFailed


@dataclass(frozen=True)
class Virsh:
    name: str
    uri: str

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        command = ["virsh", "--quiet", "--connect", self.uri, *arguments]
        try:
            done = subprocess.run(
                command, input=stdin, capture_output=True, text=True, timeout=120, env=os.environ | {"LC_ALL": "C"}
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise StepFailed(self.name, f"virsh {arguments[0]}", str(error)) from None
        if done.returncode:
            raise StepFailed(self.name, f"virsh {arguments[0]}", " ".join(done.stderr.split()))
        return done.stdout.strip()

    def xml(self, *arguments: str) -> ElementTree.Element:
        return ElementTree.fromstring(self(*arguments))
