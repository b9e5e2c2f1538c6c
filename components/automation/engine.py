"""One stack of one Pulumi project, as the `pulumi` command sees it."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from pulumi import automation

from ..operations import own_folder
from ..spec import Problem, SettingsError
from .errors import AutomationError, ChangeRefused, Failure, RunFailed, StackLocked, StackNotFound
from .progress import Progress


def project_file(folder: Path) -> Path | None:
    return next((file for name in ("Pulumi.yaml", "Pulumi.yml") if (file := folder / name).is_file()), None)


class _Workspace(automation.LocalWorkspace):
    def select_stack(self, stack_name: str) -> None:
        """Every call names its stack. Selecting it would redirect the user's next plain `pulumi` command."""

    def stack_outputs(self, stack_name: str) -> automation.OutputMap:
        """The SDK would run the command twice, only to learn which outputs are secret. All count as that here."""
        said = self._run_pulumi_cmd_sync(["stack", "output", "--json", "--show-secrets", "--stack", stack_name])
        return {name: automation.OutputValue(value, secret=True) for name, value in json.loads(said.stdout).items()}


class Engine:
    def __init__(self, folder: Path, name: str | None, environment: Mapping[str, str]) -> None:
        self.folder = folder
        # Without a `virtualenv` in Pulumi.yaml, the program and its providers run in this Python.
        ours = {"PULUMI_PYTHON_CMD": sys.executable, "PULUMI_SKIP_UPDATE_CHECK": "true"}
        self.environment = {**ours, **os.environ, **environment}
        self.name = name or self.environment.get("PULUMI_STACK") or self._selected()
        if not re.fullmatch(r"(\w[-\w.]*/){0,2}\w[-\w.]*", self.name, re.ASCII):
            raise SettingsError([Problem("stack", "a stack's name has only letters, digits and inner - _ .")])

    @property
    def short_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def stack_file(self) -> Path:
        folder = self.folder / str(self.project.get("stackConfigDir", ""))
        return folder / f"Pulumi.{self.short_name}{self._project_file.suffix}"

    @cached_property
    def project(self) -> dict[str, Any]:
        try:
            return dict(yaml.safe_load(self._project_file.read_bytes()))
        except yaml.YAMLError, TypeError, ValueError:
            raise AutomationError(f"{self._project_file} is not a valid Pulumi project file") from None

    @property
    def _project_file(self) -> Path:
        return project_file(self.folder) or self.folder / "Pulumi.yaml"

    def own_file(self, suffix: str) -> Path:
        return own_folder.make_in(self.folder) / f"{self.short_name}{suffix}"

    @cached_property
    def stack(self) -> automation.Stack:
        return automation.Stack.select(self.name, _Workspace(str(self.folder), env_vars=self.environment))

    def ask(self, *arguments: str, stdin: str = "") -> str:
        """For what the SDK would do with a secret on a command line or in a temporary file."""
        return self._run(*arguments, "--stack", self.name, stdin=stdin)

    def backend(self) -> str:
        return str(json.loads(self._run("whoami", "--json"))["url"])

    def ensure_stack(self, select: bool) -> None:
        try:
            self.ask("stack", "export")
        except StackNotFound:
            self.ask("stack", "init", f"--no-select={not select}")

    @contextmanager
    def reporting(self, progress: Progress) -> Iterator[dict[str, Any]]:
        """Yields the options that all of the SDK's operations take, and gives their errors our types."""
        try:
            yield {"on_event": progress.follow, "color": "never", "suppress_outputs": True}
        except automation.ConcurrentUpdateError as error:
            cause = f"{_last_error(str(error))}\nOnce you are sure that no run is alive, `pulumi cancel` frees it."
            raise StackLocked(cause) from None
        except automation.CommandError as error:
            if progress.refusals:
                raise ChangeRefused(progress.refusals) from None
            raise RunFailed(progress.failures or [Failure(None, "pulumi", _last_error(str(error)))]) from None

    def _selected(self) -> str:
        stacks = json.loads(self._run("stack", "ls", "--json"))
        if current := [stack["name"] for stack in stacks if stack["current"]]:
            return str(current[0])
        raise StackNotFound("no stack is selected; pass --stack, or run `pulumi stack select` or `pulumi stack init`")

    def _run(self, *arguments: str, stdin: str = "") -> str:
        command = ["pulumi", "--non-interactive", "--color=never", *arguments]
        try:
            done = subprocess.run(
                command, cwd=self.folder, env=self.environment, input=stdin, capture_output=True, encoding="utf-8"
            )
        except FileNotFoundError:
            raise AutomationError("pulumi is not on PATH; install it: https://www.pulumi.com/docs/install/") from None
        if not done.returncode:
            return done.stdout
        if "no stack named" in (cause := _last_error(done.stderr)):
            raise StackNotFound(f"{cause}; `pulumi stack init {self.name}` makes it")
        raise (StackLocked if "currently locked" in cause else AutomationError)(cause)


def _last_error(output: str) -> str:
    return re.split(r"(?:^|stderr: )error: |stderr: ", output, flags=re.MULTILINE)[-1].strip() or "it was killed"
