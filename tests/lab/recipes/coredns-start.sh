#!/bin/busybox sh
# shellcheck shell=dash
# The entrypoint of the lab's CoreDNS image, called as "-conf FILE".
# CoreDNS 1.8.4 predates the cache's "disable" lines. The pod's root is read-only, but its /dev/shm is not.
set -e
/bin/busybox sed -E '/^\s*disable (success|denial)/d' "$2" >/dev/shm/Corefile
exec /coredns -conf /dev/shm/Corefile
