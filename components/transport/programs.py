"""A hypervisor's own programs, on this machine or over SSH, run as the user who logs in."""

import os
import subprocess
from dataclasses import dataclass
from importlib import resources

from . import bundle
from .step import Step, StepFailed, failure
lazy from .ssh import SshTarget, shared

_DEADLINE = 120


@dataclass(frozen=True)
class Programs:
    name: str
    target: SshTarget | None = None

    def __call__(self, *argv: str, stdin: str = "", step: str = "") -> str:
        step = step or argv[0]
        return (self._over_ssh if self.target else self._here)(step, argv, stdin)

    def as_root(self, step: Step) -> str:
        return self("sh", "-c", bundle.command(), stdin=bundle.pack(self.name, step), step=step.name)

    def _over_ssh(self, step: str, argv: tuple[str, ...], stdin: str) -> str:
        assert self.target
        script = resources.files("kubehatch.scripts").joinpath("linux/hypervisor-program.sh").read_text()
        words = "".join(f"{word}\0" for word in (str(len(argv)), *argv))
        (connection := shared(self.target)).open(0, timeout=10)
        return connection.feed(Step(step, deadline=_DEADLINE), script.splitlines()[-1], [(words + stdin).encode()])

    def _here(self, step: str, argv: tuple[str, ...], stdin: str) -> str:
        environment = os.environ | {"LC_ALL": "C", "PATH": os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])}
        try:
            done = subprocess.run(
                argv, input=stdin, capture_output=True, errors="replace", timeout=_DEADLINE, env=environment
            )
        except FileNotFoundError:
            raise StepFailed(self.name, step, f"{argv[0]}: not found") from None
        except (OSError, subprocess.TimeoutExpired) as error:
            raise StepFailed(self.name, step, str(error)) from None
        if done.returncode:
            raise failure(self.name, step, done.returncode, done.stderr)
        return done.stdout
