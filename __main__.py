"""The Pulumi program: one cluster, from the stack's settings."""

import pulumi

from kubehatch import Cluster, settings_from_config

spec, secret_keys = settings_from_config()
cluster = Cluster("cluster", spec, secret_keys=secret_keys)
for name, value in cluster.outputs.items():
    pulumi.export(name, value)
