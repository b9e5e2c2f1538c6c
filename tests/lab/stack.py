"""A stack of this checkout's program, driven through the real `pulumi` command, with its state in one folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from kubehatch.render.documents import merge, to_yaml
from tests.lab import site
from tests.lab.layout import CHECKOUT

NOBODY = 65534


class Stack:
    def __init__(self, folder, settings, name="dev", unprivileged=False):
        self.folder, self.name, self.settings = Path(folder), name, settings
        self.file = self.folder / f"Pulumi.{name}.yaml"
        self.kubeconfig = self.folder / "kubeconfig"
        self.unprivileged = unprivileged
        self.environment = os.environ | {
            "PULUMI_BACKEND_URL": f"file://{self.folder}",
            "PULUMI_CONFIG_PASSPHRASE": "lab",
            "PULUMI_HOME": str(self.folder / "home"),
            "PULUMI_STACK": name,
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "KUBECONFIG": str(self.kubeconfig),
        }
        if not self.file.exists():
            self._create()
        self.configure()

    def _create(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        project = yaml.safe_load((CHECKOUT / "Pulumi.yaml").read_text())
        project["runtime"]["options"]["virtualenv"] = sys.prefix
        (self.folder / "Pulumi.yaml").write_text(to_yaml(project))
        (self.folder / "__main__.py").write_bytes((CHECKOUT / "__main__.py").read_bytes())
        if self.unprivileged:
            os.chown(self.folder, NOBODY, NOBODY)
        self.pulumi("stack", "init", self.name)

    def configure(self, **changes):
        """Merge changes into the settings (None removes a key), and write the stack file."""
        self.settings = merge(self.settings, changes)
        document = yaml.safe_load(self.file.read_text())
        config = {f"kubehatch:{key}": value for key, value in self.settings.items()}
        self.file.write_text(to_yaml(document | {"config": config}))

    def start(self, *argv, **options):
        argv = site.as_unprivileged(argv, reach=[self.folder]) if self.unprivileged else argv
        return subprocess.Popen(
            argv, cwd=self.folder, env=self.environment, text=True, stdin=subprocess.DEVNULL, **options
        )

    def run(self, *argv, fails=False):
        """Standard output and errors together. `fails` says which outcome is expected."""
        with self.start(*argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            output = process.communicate()[0]
        assert bool(process.returncode) == fails, f"{' '.join(argv)} exited {process.returncode}:\n{output}"
        return output

    def pulumi(self, *arguments, fails=False):
        return self.run("pulumi", *arguments, "--non-interactive", "--color=never", fails=fails)

    def up(self, *options, fails=False, **changes):
        self.configure(**changes)
        output = self.pulumi("up", "--yes", *options, fails=fails)
        if not fails:
            self.save_kubeconfig()
        return output

    def refusal(self, **changes):
        """What plain `pulumi preview` says against an edit, which is then undone."""
        before = self.settings
        self.configure(**changes)
        try:
            return self.pulumi("preview", fails=True)
        finally:
            self.settings = before
            self.configure()

    def expect_no_changes(self, *options):
        return self.pulumi("preview", "--expect-no-changes", "--diff", *options)

    def destroy(self):
        return self.pulumi("destroy", "--yes", "--skip-preview")

    def outputs(self):
        return json.loads(self.pulumi("stack", "output", "--json", "--show-secrets"))

    def save_kubeconfig(self):
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(self.outputs()["kubeconfig"])

    def kubectl(self, *arguments, input=None, fails=False):
        command = ["kubectl", "--cache-dir", self.folder / "kubectl-cache", *arguments]
        done = subprocess.run(command, env=self.environment, input=input, capture_output=True, text=True, timeout=600)
        assert fails is None or bool(done.returncode) == fails, f"kubectl {arguments}: {done.stdout}{done.stderr}"
        return done.stdout + done.stderr if done.returncode else done.stdout

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json"))

    def ready_nodes(self):
        return {
            node["metadata"]["name"]
            for node in self.get("nodes")["items"]
            if any(state["type"] == "Ready" and state["status"] == "True" for state in node["status"]["conditions"])
        }
