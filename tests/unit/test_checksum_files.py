"""A node finds a download's digest in each publisher's kind of checksum file."""

import subprocess

import pytest

from tests.lab.layout import CHECKOUT

DIGEST, OTHER = "ab" * 32, "cd" * 32
SIGNED = f"""-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA256

{OTHER}  runc.arm64
{DIGEST}  runc.amd64
-----BEGIN PGP SIGNATURE-----

{"iQJE" * 16}
=AbCd
-----END PGP SIGNATURE-----
"""


@pytest.mark.parametrize(
    ("content", "found"),
    [
        (DIGEST, [DIGEST]),
        (f"{DIGEST} *runc.amd64\r\n", [DIGEST]),
        (SIGNED, [DIGEST]),
        (f"{OTHER}  runc.arm64\n", []),
        ("<html>not found</html>", []),
    ],
)
def test_only_the_files_own_digest_is_taken(content, found):
    script = CHECKOUT / "scripts/linux/prepare/fetch.sh"
    command = ["bash", "-c", 'source "$0" && published_digest runc.amd64', script]
    assert subprocess.run(command, input=content, capture_output=True, text=True, check=True).stdout.split() == found
