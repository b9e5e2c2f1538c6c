#!/bin/bash
# The `routed` pod network on this node: `routes.sh add` or `routes.sh delete`.
# Inputs: ADDRESS, POD_CIDR, and /etc/kubehatch/routes, a pod subnet and its node's address on each line.
set -euo pipefail
# shellcheck source=scripts/linux/lib/base.sh
source "${0%/*}/base.sh"
load_values "$STATE"
[[ -s $STATE/routes ]] || exit 0

if [[ $1 == delete ]]; then
  ip route flush root "$POD_CIDR" protocol static
  nft delete table ip kubehatch 2>/dev/null || true
  exit
fi

interface=$(ip -4 -o address show to "$ADDRESS" | awk '{print $2}')
awk -v own="$ADDRESS" -v interface="$interface" \
  '$2 != own {print "route replace", $1, "via", $2, "dev", interface, "onlink protocol static"}' "$STATE/routes" |
  grep -vwFf <(ip -4 -o address show | awk '{sub("/.*", "", $4); print "via", $4}') | ip -batch -
nft --define "pods=$POD_CIDR" --file "$PROGRAMS/masquerade.nft"
