"""The Pulumi program. Projects that `ClusterStack.create` made import `main` by this name."""

lazy import pulumi

from ..short_lived import spare_the_collector
lazy from ..cluster import Cluster
lazy from ..config import settings_from_config


def main() -> None:
    spare_the_collector()
    spec, secret_keys = settings_from_config()
    for name, value in Cluster("cluster", spec, secret_keys=secret_keys).outputs.items():
        pulumi.export(name, value)
