"""The offline commands, through the entry point that the shell calls."""

import json
import subprocess
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kubehatch.cli import main
from kubehatch.render.plan_markdown import markdown, markdown_problems
from kubehatch.render.plan_summary import abbreviate
from kubehatch.spec import Problem
from kubehatch.spec.changes import Action, Change, changes
from tests.unit.plans import plan

BASE = {"kubernetesVersion": "1.33.4", "controlPlane": {"count": 3}, "workers": {"compute": {"count": 2}}}


@pytest.fixture
def kubehatch(tmp_path, capsys, monkeypatch):
    """A mapping among the arguments becomes a stack file."""

    def run(*arguments):
        argv = ["kubehatch"]
        for place, argument in enumerate(arguments):
            if isinstance(argument, dict):
                (file := tmp_path / f"Pulumi.{place}.yaml").write_text(json.dumps({"config": argument}))
            argv.append(str(file) if isinstance(argument, dict) else argument)
        monkeypatch.setattr(sys, "argv", argv)
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code or 0, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("edit", "status", "said"),
    [
        ({}, 0, "No changes."),
        ({"workers": {"compute": {"count": 3}}}, 3, "compute-03 joins"),
        ({"workers": {"compute": {"count": 1}}}, 3, "compute-02 is drained and removed: its disk is lost"),
        ({"kubernetesVersion": "v1.34.3"}, 3, "controller-01..03 upgrade to 1.34.3, one at a time"),
        ({"kubernetesVersion": "1.34.3", "maxUnavailable": "2"}, 3, "compute-01..02 upgrade to 1.34.3, 2 at a time"),
        ({"image": "./other.qcow2"}, 2, "compute-01 is rebuilt: it gets another image"),
        ({"kubernetesVersion": "1.35.4"}, 2, "skips a minor release"),
    ],
)
def test_a_plan_speaks_a_reviewers_words_and_tells_its_outcome_on_request(kubehatch, edit, status, said):
    code, out, _ = kubehatch("plan", "--from", BASE, "--to", BASE | edit, "--exit-code")
    assert (code, said in out) == (status, True), out
    assert kubehatch("plan", "--from", BASE, "--to", BASE | edit)[0] == (2 if status == 2 else 0)


def test_a_refusal_is_in_the_json_and_names_its_key(kubehatch):
    code, out, err = kubehatch(
        "plan", "--from", BASE, "--to", BASE | {"network": {"podCidr": "172.20.0.0/16"}}, "--json"
    )
    assert code == 2
    assert [(change["node"], change["action"]) for change in json.loads(out)["changes"]] == [(None, "refuse")]
    assert err.startswith("error: network.podCidr: cannot change")


def test_an_added_or_deleted_stack_file_is_a_whole_cluster_and_a_missing_one_an_error(kubehatch):
    for sides, action in ((("--from", "/dev/null", "--to", {}), "join"), (("--from", {}), "leave")):
        assert [change["action"] for change in json.loads(kubehatch("plan", *sides, "--json")[1])["changes"]] == [
            action
        ] * 2
    assert kubehatch("plan", "--from", {"protect": True}, "--to", "/dev/null")[0] == 2
    assert kubehatch("plan", "--from", {}, "--to", "absent.yaml")[::2] == (
        2,
        "error: absent.yaml: No such file or directory\n",
    )


def test_all_mistakes_are_reported_at_once_each_with_its_key(kubehatch):
    code, _, err = kubehatch("validate", {"controlPlane": {"memory": 4, "cont": 3}, "kubernetesVersion": 1.30})
    assert code == 2
    assert {line.split(": ")[1] for line in err.splitlines()} == {
        "controlPlane.memory",
        "controlPlane.cont",
        "kubernetesVersion",
    }


def test_no_command_prints_a_ciphertext_or_guesses_at_what_is_encrypted(kubehatch):
    secure = {"secure": "v1:Y2lwaGVy"}
    hidden = BASE | {"extraArgs": {"apiServer": {"a": secure}}, "kubernetesVersion": secure}
    for command in (
        ("render", hidden, "--node", "controller-01"),
        ("plan", "--from", BASE, "--to", hidden, "--markdown"),
    ):
        code, out, err = kubehatch(*command)
        assert (code, "Y2lwaGVy" in out + err) == (0, False)
    assert len(list(yaml.safe_load_all(kubehatch("render", hidden, "--node", "controller-01")[1]))) > 1
    assert json.loads(kubehatch("validate", hidden, "--json")[1])["kubernetesVersion"] is None
    assert json.loads(kubehatch("validate", {"controlPlane": {"count": secure}}, "--json")[1])["nodes"] == []


def test_the_picture_marks_only_what_changes():
    old, new = plan(BASE), plan(BASE, workers={"compute": {"count": 3}})
    picture = markdown("dev", old, new, changes(old, new)).partition("```mermaid")[2]
    assert [line.strip() for line in picture.splitlines() if ":::" in line] == [
        f'node1x2["compute-03<br/>{new.by_name["compute-03"].address}<br/>join"]:::joins'
    ]


def test_the_largest_plan_fits_in_a_comment():
    wide = {"cidr": "10.0.0.0/20", "podCidr": "11.0.0.0/12"}
    pools = {f"{'p' * 45}{number}": {"count": 10} for number in range(190)}
    old, new = (plan(network=wide, workers=pools, image=image) for image in ("./a.qcow2", "./b.qcow2"))
    assert len(markdown("dev", old, new, changes(old, new))) < 50_000


HOSTILE = st.lists(
    st.sampled_from(
        ["```", "~~~", "\n", "\r", "\u2028", " ", "`", "<img src=x>", "@all", "[a](b)", "</details>", "x" * 99]
    )
).map("".join)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(HOSTILE)
def test_no_text_breaks_out_of_the_markdown(text):
    change = Change(None, Action.UPDATE, text, text)
    for page, blocks in (
        (markdown_problems(f"a{text}", [Problem(text, text)]), ["fence"]),
        (markdown(f"a{text}", None, None, [change], f"a\n{text}"), ["fence", "html_block", "fence", "html_block"]),
    ):
        _, heading, _, *rest = MarkdownIt().parse(page)
        assert [child.type for child in heading.children] == ["code_inline", "text"]
        assert [token.type for token in rest] == blocks


def test_only_a_true_series_of_names_is_shortened():
    assert abbreviate(["a-01", "a-02", "a-04", "b-05", "db", "x-99", "x-100"]) == "a-01..02, a-04, b-05, db, x-99..100"


def test_an_offline_plan_loads_nothing_heavy(tmp_path):
    (file := tmp_path / "Pulumi.big.yaml").write_text("config: {workers: {a: {count: 200}}}")
    command = [sys.executable, "-X", "importtime", "-c", "from kubehatch.cli import main; main()", "plan", "--to", file]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "a-01..200 join" in done.stdout
    assert not {"pulumi", "paramiko", "rich", "cryptography"} & {line.split()[-1] for line in done.stderr.splitlines()}
