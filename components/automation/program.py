"""The Pulumi program of a project that `ClusterStack.create` made. Such projects import `main` by this name."""

import pulumi

from ..cluster import Cluster
from ..config import settings_from_config


def main() -> None:
    spec, secret_keys = settings_from_config()
    for name, value in Cluster("cluster", spec, secret_keys=secret_keys).outputs.items():
        pulumi.export(name, value)
