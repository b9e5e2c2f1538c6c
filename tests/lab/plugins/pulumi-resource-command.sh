#!/bin/sh
# Pulumi starts this through a link named pulumi-resource-command.
checkout=$(dirname "$(readlink -f "$0")")/../../..
PYTHONPATH=$checkout exec "$checkout/.venv/bin/python" -P -m tests.lab.plugins.command "$@"
