"""Takes secrets out of text: those that the stack knows, and whatever has the shape of one."""

import base64
import json
import re
from collections.abc import Callable, Iterable
from urllib.parse import quote

from .pki import Keys

HIDDEN = "[secret]"
SHORTEST = 4
"""Hiding every `a` would ruin a log, and tell the reader what was hidden."""

_SHAPES = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
    r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b",
    r"\beyJ[-\w]{10,}\.[-\w]{10,}\.[-\w]+",
    r"(?<=://)[^\s/@:]+:[^\s/@]+(?=@)",
)
_NAMED = re.compile(
    r"""((?:password|passwd|secret|token|auth|key-data|certificate-key)["']?[ \t]*[:=][ \t]*)"""
    r"""("[^"\n]*"|'[^'\n]*'|[^\s"',]+)""",
    re.IGNORECASE,
)


def of_cluster(keys: Keys) -> list[str]:
    """Those that have no telling shape."""
    return [keys.seed, base64.b64encode(keys.encryption_key).decode()]


def literal_redactor(secrets: Iterable[str]) -> Callable[[str], str]:
    forms = {
        form
        for secret in secrets
        for form in (secret, *secret.splitlines(), quote(secret, safe=""), json.dumps(secret)[1:-1])
        if len(form.strip()) >= SHORTEST
    }
    known = re.compile("|".join(map(re.escape, sorted(forms, key=len, reverse=True))) or "(?!)")
    return lambda text: known.sub(HIDDEN, text)


def redactor(secrets: Iterable[str]) -> Callable[[str], str]:
    known, shapes = literal_redactor(secrets), re.compile("|".join(_SHAPES))
    return lambda text: _NAMED.sub(rf'\1"{HIDDEN}"', known(shapes.sub(HIDDEN, text)))
