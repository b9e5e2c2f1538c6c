"""Join, leave, upgrade, renew and back up, on a live cluster. No Pulumi."""
