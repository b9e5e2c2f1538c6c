"""The scripts run in PowerShell 7 here, and in Windows PowerShell 5.1 on a node."""

import json
import re
import shutil
import subprocess

import pytest

from kubehatch.transport import winrm_bundle
from tests.lab import tools
from tests.lab.layout import CHECKOUT, SOURCE

SCRIPTS = CHECKOUT / "scripts" / "windows"
MISTAKES = {
    "unclosed": ("if ($a) {", "does not parse"),
    "chain": ("Get-State 'a' && Get-State 'b'", "5.1 lacks &&"),
    "ternary": ("$a = $b ? 1 : 2", "5.1 lacks ?"),
    "coalescing": ("$a = $b ?? 1", "5.1 lacks ??"),
    "escape": ('$a = "`u{41}"', "5.1 lacks"),
    "variable": ("$a = $IsWindows", "5.1 lacks $IsWindows"),
    "cmdlet": ("Remove-Service -Name a", "Remove-Service"),
    "parameter": ("ConvertFrom-Json -InputObject $a -AsHashtable", "-AsHashtable"),
    "overload": ("[IO.File]::Move($a, $b, $true)", "Move/3"),
    "bare": ("kubeadm.exe reset", "kubeadm.exe"),
    "called": ("& $program reset", "without Invoke-Native"),
    "unchecked": ("Start-Native 'a.exe' @()", "never checks its exit code"),
}


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    """In the real scripts, and in one more for each mistake."""
    tools.install()
    folder = shutil.copytree(SCRIPTS, tmp_path_factory.mktemp("scripts") / "windows")
    for name, (text, _) in MISTAKES.items():
        (folder / f"mistake-{name}.ps1").write_text(text)
    command = [tools.BIN / "pwsh", "-NoProfile", "-File", SOURCE / "windows" / "check-syntax.ps1", folder]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def test_every_script_parses_uses_only_what_5_1_has_and_checks_every_exit_code(findings):
    assert [finding for finding in findings if not finding.startswith("mistake-")] == []


@pytest.mark.parametrize("name", MISTAKES)
def test_the_check_finds_a_mistake(findings, name):
    assert any(finding.startswith(f"mistake-{name}.") and MISTAKES[name][1] in finding for finding in findings)


def test_every_script_is_ascii_since_5_1_reads_a_file_in_the_local_code_page():
    scripts = list(SCRIPTS.rglob("*.ps1"))
    assert scripts and [script.name for script in scripts if not script.read_bytes().isascii()] == []


def test_the_one_command_line_fits_cmds_limit_and_has_nothing_for_it_to_interpret():
    assert re.fullmatch(r"[-\w .+/=]{1,8191}", " ".join(winrm_bundle.command()))
