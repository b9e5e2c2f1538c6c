#!/bin/sh
# The one command that SSH runs. Standard input is a base64 archive of a step; it is unpacked in memory, for root only.
# shellcheck disable=SC2016
if [ "$(id -u)" = 0 ]; then as_root=; else as_root='sudo -n'; fi
exec $as_root sh -c 'd=$(mktemp -dp /run) && base64 -d | tar -xzmC "$d" && bash "$d/run.sh"; s=$?; rm -rf "$d"; exit $s'
