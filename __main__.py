"""The Pulumi program: one cluster, from the stack's settings."""

import gc

import pulumi

lazy from kubehatch import Cluster, settings_from_config

# The process is short-lived, and would spend a fifth of its time looking for garbage.
gc.set_threshold(200_000)

spec, secret_keys = settings_from_config()
cluster = Cluster("cluster", spec, secret_keys=secret_keys)
for name, value in cluster.outputs.items():
    pulumi.export(name, value)
