# shellcheck shell=bash
# Runs etcdctl against this node's member.
# Lists: ARGUMENTS

etcdctl "${ARGUMENTS[@]}" || exit 1
