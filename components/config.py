"""The stack's settings, from Pulumi's config."""

import pulumi
from pulumi.runtime import config

from .spec import ClusterSpec, SettingsError, parse
from .spec.stackfile import NAMESPACE, decode


def settings_from_config() -> tuple[ClusterSpec, frozenset[str]]:
    """The `kubehatch:` settings, and the top-level keys that hold a `secure:` value."""
    # pulumi.Config cannot list its keys, and a misspelt one must not be passed over.
    given = {
        key: value
        for key, value in (config.get_config_env() | config.CONFIG.get()).items()
        if key.startswith(NAMESPACE)
    }
    try:
        spec = parse({key.removeprefix(NAMESPACE): decode(value) if value else None for key, value in given.items()})
    except SettingsError as error:
        raise pulumi.RunError(str(error)) from None
    return spec, frozenset(key.removeprefix(NAMESPACE) for key in given if config.is_config_secret(key))
