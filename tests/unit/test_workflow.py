"""The pull-request workflow's scripts, on a real repository and a stand-in for `gh`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.lab import tools
from tests.lab.layout import CHECKOUT

GITHUB = CHECKOUT / ".github"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
GH = """\
import json, os, sys
if "--paginate" in sys.argv:
    print(os.environ["FOUND"], end="")
else:
    json.dump([sys.argv[1:], sys.stdin.read()], open("sent", "w"))
"""


def test_the_workflow_is_clean_and_puts_no_expression_in_a_shell():
    workflow = GITHUB / "workflows" / "plan.yml"
    subprocess.run([tools.BIN / "actionlint", workflow], check=True, env=os.environ | {"PATH": PATH})
    scripts = [step["run"] for step in yaml.safe_load(workflow.read_text())["jobs"]["plan"]["steps"] if "run" in step]
    assert scripts
    assert not [script for script in scripts if "${{" in script]


def test_each_added_changed_and_deleted_stack_file_is_planned_whatever_its_name(tmp_path):
    def commit(files):
        for name, text in files.items():
            (tmp_path / name).unlink() if text is None else (tmp_path / name).write_text(text)
        for command in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m."],
        ):
            subprocess.run(["git", *command], cwd=tmp_path, check=True, capture_output=True)

    commit({"Pulumi.yaml": "name: a", "Pulumi.dev.yaml": "", "Pulumi.old.yaml": "", "Pulumi.same.yaml": ""})
    awkward = "Pulumi.$(touch ran) `x`\n.yaml"
    commit(
        {
            "Pulumi.yaml": "name: b",
            "Pulumi.dev.yaml": "config: {controlPlane: {count: 3}}",
            "Pulumi.old.yaml": None,
            awkward: "config: {protec: true}",
        }
    )
    script = [GITHUB / "scripts" / "plan.sh", "HEAD^", "HEAD"]
    done = subprocess.run(script, cwd=tmp_path, env=os.environ | {"PATH": PATH}, capture_output=True, text=True)
    assert (done.returncode, done.stderr, (tmp_path / "ran").exists()) == (1, "", False)
    assert done.stdout.count("### ") == 3
    for said in ("did you mean protect?", "+ controller-02..03 join", "- compute-01 is destroyed"):
        assert said in done.stdout


@pytest.mark.parametrize(
    ("found", "plan", "call"),
    [
        ("", "$(id)\n", ["POST", "repos/a/b/issues/7/comments"]),
        ("12\n13\n", "$(id)\n", ["PATCH", "repos/a/b/issues/comments/12"]),
        ("12\n", "", ["PATCH", "repos/a/b/issues/comments/12"]),
        ("", "", None),
    ],
)
def test_there_is_one_comment_and_it_is_kept_true(tmp_path, found, plan, call):
    (gh := tmp_path / "gh").write_text(f"#!{sys.executable}\n{GH}")
    gh.chmod(0o755)
    (tmp_path / "plan.md").write_text(plan)
    environment = {"PATH": f"{tmp_path}{os.pathsep}{PATH}", "FOUND": found, "GITHUB_REPOSITORY": "a/b"}
    subprocess.run([GITHUB / "scripts" / "comment.sh", "7", "plan.md"], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "sent").exists() == bool(call)
    if call:
        arguments, body = json.loads((tmp_path / "sent").read_text())
        assert arguments[3:5] == call
        assert body == f"<!-- kubehatch plan -->\n{plan or 'No stack file changes.\n'}"
