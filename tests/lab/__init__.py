"""A site with no uplink, in which the product builds real clusters: `python -m tests.lab --help`."""
