#!/bin/bash
# One cluster's VXLAN and firewall openings on a hypervisor. `add` makes what is missing, `close` takes the openings
# away, and `delete` takes all away.
# Inputs, beside this file: BRIDGE, DEVICE, VNI, LOCAL, MTU
# Lists:  PEERS, PORTS
set -euo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# shellcheck source=scripts/linux/lib/base.sh
source "${0%/*}/base.sh"
load_values "${0%/*}"
FLOOD=00:00:00:00:00:00

exists() { ip link show dev "$1" >/dev/null 2>&1; }

# firewall add|remove. The rules are not permanent: the timer puts them back after a reload.
firewall() {
  local rules=() zone peer port
  firewall-cmd --state >/dev/null 2>&1 || return 0
  for peer in "${PEERS[@]}"; do
    rules+=("--$1-rich-rule=rule family=ipv4 source address=$peer port port=4789 protocol=udp accept")
  done
  for port in "${PORTS[@]}"; do rules+=("--$1-rich-rule=rule family=ipv4 port port=$port protocol=tcp accept"); done
  ((${#rules[@]})) || return 0
  for zone in $({ firewall-cmd --get-default-zone && firewall-cmd --get-active-zones; } | awk '/^[^ ]/ {print $1}' | sort -u); do
    firewall-cmd --quiet --zone="$zone" "${rules[@]}" 2>/dev/null || [[ $1 == remove ]]
  done
}

remove_vxlan() {
  ! exists "$DEVICE" || ip link delete "$DEVICE"
  nft delete table ip "$DEVICE" 2>/dev/null || true
}

add_vxlan() {
  local peer
  exists "$BRIDGE" || fail "libvirt has not started the bridge $BRIDGE"
  sed "s/@DEVICE@/$DEVICE/; s/@VNI@/$VNI/; s/@PEERS@/$(IFS=, && echo "${PEERS[*]}")/" "${0%/*}/peers.nft" | nft --file -
  if exists "$DEVICE" && [[ $(ip -details link show dev "$DEVICE") != *" local $LOCAL "* ]]; then ip link delete "$DEVICE"; fi
  exists "$DEVICE" || ip link add "$DEVICE" mtu "$MTU" type vxlan id "$VNI" local "$LOCAL" dstport 4789
  # Broadcasts and multicasts, which carry ARP and the virtual IP's adverts, go to every peer.
  for peer in "${PEERS[@]}"; do bridge fdb append "$FLOOD" dev "$DEVICE" dst "$peer"; done
  for peer in $(bridge fdb show dev "$DEVICE" | awk -v flood=$FLOOD '$1 == flood && $2 == "dst" {print $3}'); do
    [[ " ${PEERS[*]} " == *" $peer "* ]] || bridge fdb delete "$FLOOD" dev "$DEVICE" dst "$peer"
  done
  # The VXLAN never sends a frame back into itself, so there is no loop, and an election would only stop traffic.
  ip link set "$BRIDGE" type bridge stp_state 0
  ip link set "$DEVICE" master "$BRIDGE" up
}

case $1 in
  add)
    firewall add
    if ((${#PEERS[@]})); then add_vxlan; else remove_vxlan; fi
    ;;
  close) firewall remove ;;
  delete) firewall remove && remove_vxlan ;;
esac
