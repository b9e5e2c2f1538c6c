"""Who may call the API, and the record of who did."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from .values import Count, Document, Pem, Section, Size, Text, as_typed, check_url

type _Word = Annotated[Text, Field(min_length=1)]


def _policy(policy: dict[str, object]) -> dict[str, object]:
    """Only what is easily got wrong. An API server that refuses the rest is put back as it was."""
    rules, levels = policy.get("rules"), ("None", "Metadata", "Request", "RequestResponse")
    if policy and not (rules and isinstance(rules, list)):
        raise ValueError("needs a list of `rules`")
    for number, rule in enumerate(rules if isinstance(rules, list) else (), 1):
        if not isinstance(rule, dict) or rule.get("level") not in levels:
            raise ValueError(f"rule {number} needs a `level`, one of {', '.join(levels)}")
    return policy


class Audit(Section):
    """Each API server's log of requests, in `/var/log/kubernetes/audit` on its node."""

    enabled: bool = False
    """Keep the log."""
    level: Literal["Metadata", "Request", "RequestResponse"] = "Metadata"
    """How much of each write is kept. Of reads, Secrets, ConfigMaps and tokens it is never more than metadata."""
    policy: Annotated[Document, AfterValidator(_policy)] = Field(default_factory=dict)
    """Fields of your own audit `Policy`, in place of kubehatch's."""
    file_size: Size = as_typed("100MiB")
    """The size at which a new file is begun."""
    keep_files: Annotated[Count, Field(ge=1)] = 10
    """How many full files are kept."""
    keep_days: Annotated[Count, Field(ge=1)] = 30
    """For how long they are kept."""

    def idle(self) -> dict[str, str]:
        if not self.enabled:
            return dict.fromkeys(sorted(type(self).model_fields.keys() - {"enabled"}), "needs audit.enabled: true")
        return {"level": "has no effect beside your own audit.policy"} if self.policy else {}


def _issuer(url: str) -> str:
    # It must equal a token's `iss` to the letter, so a last slash stays.
    if not check_url(url).startswith("https://") or {"?", "#"} & set(url):
        raise ValueError("must be an https:// address with no query or fragment")
    return url


def _prefix(text: str) -> str:
    # To the API server, a lone hyphen means no prefix.
    if text == "-" or "system:".startswith(text[:7]):
        raise ValueError("must keep the provider's names apart from Kubernetes' own, which start with system:")
    return text


class Oidc(Section):
    """Logins with an OpenID Connect provider's ID tokens. They have no rights until you bind roles to them."""

    issuer: Annotated[Text, AfterValidator(_issuer)]
    """The provider's address, exactly as in its tokens' `iss`."""
    client_id: _Word
    """The audience that tokens must have."""
    username_claim: _Word = "sub"
    """The claim that names the user."""
    groups_claim: _Word = "groups"
    """The claim that lists the user's groups."""
    prefix: Annotated[Text, AfterValidator(_prefix)] = "oidc:"
    """Put before every user and group, so that the provider cannot name Kubernetes' own, such as `system:masters`."""
    ca_certificate: Pem | None = None
    """The CA of the provider's certificate, as PEM. With none set: the public CAs."""
