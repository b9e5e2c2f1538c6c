"""Settings that only Windows nodes have."""

from typing import Annotated

from pydantic import Field

from .values import Count, HostName, Secret, Section, Text


class WinRm(Section):
    """How to reach an existing Windows host. It needs a WinRM listener for HTTPS."""

    user: Annotated[Text, Field(min_length=1)] | None = None
    r"""An administrator, such as `admin` or `CORP\admin`; `Administrator` if none is set."""
    password: Secret | None = None
    """That user's password. Set it with `pulumi config set --secret --path`."""
    port: Annotated[Count, Field(ge=1, le=65535)] | None = None
    """The listener's port; 5986 if none is set."""
    ca_certificate: Text | None = None
    """The CA of the listener's certificate, or that certificate itself, as PEM text. No other is trusted."""
    server_name: HostName | None = None
    """The name in the listener's certificate, if the host's address is not in it."""


class Windows(Section):
    """Settings for the image that `kubehatch windows-image` makes."""

    product_key: Secret | None = None
    """The product key, which evaluation media do not need. Set it with `pulumi config set --secret --path`."""
