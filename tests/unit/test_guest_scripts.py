"""What differs between distributions, in real bash with stand-ins for their programs."""

import subprocess

import pytest

from tests.lab.layout import CHECKOUT

SCRIPTS = CHECKOUT / "scripts" / "linux"
CHRONY = "pool 2.rocky.pool.ntp.org iburst\nsourcedir /run/chrony-dhcp\ndriftfile /var/lib/chrony/drift\n"


@pytest.fixture
def bash(tmp_path):
    (tmp_path / "prepare").symlink_to(SCRIPTS / "prepare")
    (tmp_path / "lib").symlink_to(SCRIPTS / "lib")
    start = "set -euo pipefail; NODE=n; source lib/base.sh; source lib/packages.sh; source prepare/system.sh\n"
    return lambda script: subprocess.run(["bash", "-c", start + script], cwd=tmp_path, capture_output=True, text=True)


def test_a_files_own_servers_give_way_and_return(bash, tmp_path):
    (file := tmp_path / "chrony.conf").write_text(CHRONY)
    change = "replace_lines chrony.conf 'pool|server|sourcedir'"
    assert [bash(f"{change} 'server {name}'").returncode for name in "abb"] == [0, 0, 1]
    active = [line for line in file.read_text().splitlines() if not line.startswith("#")]
    assert active == ["driftfile /var/lib/chrony/drift", "server b"]
    assert bash(change).returncode == 0
    assert file.read_text() == CHRONY


@pytest.mark.parametrize(("status", "complaint"), [(0, ""), (1, "dnf install failed:\nno mirror")])
def test_a_host_with_dnf_is_asked_for_its_own_names(bash, tmp_path, status, complaint):
    done = bash(f"""
        command() {{ [[ $2 == dnf || $2 == curl ]]; }}
        dnf() {{ echo "$@" >asked; echo no mirror; return {status}; }}
        COMMANDS=(curl:curl ip:iproute2 iptables:iptables keepalived:keepalived)
        install_packages""")
    assert (tmp_path / "asked").read_text().endswith(" install iproute iptables-nft keepalived\n")
    assert done.returncode == status and complaint in done.stderr


def test_a_preparation_that_runs_again_does_not_pull_what_it_has_imported(bash, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    for name in ("for-stamp", "first", "second"):
        (inbox / name).touch()
    for name in ("wanted-images", "missing-images"):
        (inbox / name).write_text("first\nsecond\n")
    attempt = """
        source prepare/inbox.sh; source prepare/fetch.sh; source prepare/runtime.sh
        INBOX=inbox STAMP=stamp
        rm -f ./*-images
        state() { echo running; }
        systemctl() { :; }
        wanted_images() { printf '%s\\n' first second; }
        ctr() {
          case $4 in
            check) cat imported ;;
            import) [[ $6 != */$BROKEN ]] && echo "${6#*/}" >>imported ;;
            pull) return 1 ;;
          esac
        }
        install_images"""
    assert "cannot import second" in bash(f"BROKEN=second {attempt}").stderr
    assert bash(f"BROKEN=none {attempt}").returncode == 0
    assert (tmp_path / "imported").read_text() == "first\nsecond\n"
