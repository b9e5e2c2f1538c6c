#!/bin/bash
# Keep one container host powered: boot it, and boot it again each time it asks for a reboot.
#   HOST     the host's folder          CGROUPS  a file that lists the site's cgroups
# and the variables of host-init.sh.
set -euo pipefail
: "${HOST:?}" "${CGROUPS:?}"

boot() (
  # A subtree of its own in every hierarchy keeps this host's systemd away from the others'.
  while read -r parent; do
    mkdir "$parent/${HOST##*/}"
    echo $BASHPID >"$parent/${HOST##*/}/cgroup.procs"
  done <"$CGROUPS"
  exec unshare --net --mount --pid --uts --ipc --cgroup --kill-child bash "${0%/*}/host-init.sh"
)

remove_cgroups() {
  while read -r parent; do
    [ ! -d "$parent/${HOST##*/}" ] || find "$parent/${HOST##*/}" -depth -type d -delete
  done <"$CGROUPS"
}

while :; do
  remove_cgroups
  status=0
  boot || status=$?
  # In a PID namespace, the kernel answers a reboot by ending the first process with SIGHUP.
  [ $status -eq 129 ] || exit $status
done
