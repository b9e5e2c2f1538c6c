"""A stand-in for pulumi-command 1.2.1's `remote.Command`, for machines that cannot download the plugin."""
