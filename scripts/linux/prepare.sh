# shellcheck shell=bash
# From a stock host to one that kubeadm accepts. It starts no kubelet, and changes nothing that is already right.
# With ASK it only prints what the host lacks, for the workstation to deliver. What is not delivered is downloaded.
# With AHEAD it only unpacks what was delivered, beside what the node runs.
# Inputs: CLUSTER, ADDRESS, STAMP, KEEP_SWAP, PAUSE_IMAGE; optional: ASK, AHEAD, PACK, MIRROR_CA, MIRROR_LOGIN
# Lists:  COMMANDS (COMMAND:PACKAGE), DOWNLOADS (name, version, URL and checksum URL of each), IMAGES, PROXY;
#         optional: EXTRA_IMAGES

# It changes no membership, so `inspect` may look on. Init need not wait for the other control planes' preparation.
lock --shared
exec 8>/run/kubehatch-prepare.lock
await_lock 8
refuse_foreign_host
[[ $(uname -m) == x86_64 ]] || fail "this host is $(uname -m); only x86_64 is supported"
[[ -n $(ip -4 -o address show to "$ADDRESS") ]] || fail "no interface of this host has the address $ADDRESS"
[[ $(state prepared) != "$STAMP" ]] || exit 0

source lib/packages.sh
source prepare/inbox.sh
source prepare/fetch.sh
source prepare/system.sh
source prepare/runtime.sh
((${#PROXY[@]} == 0)) || export "${PROXY[@]?}"

install_the_rest() {
  fetch_programs
  link_programs
  install_units
  [[ -e files/etc/cni ]] || rm -f /etc/cni/net.d/10-routed.conflist
  start_containerd
  install_images
}

if [[ -n ${ASK-} ]]; then
  "ask_for_$ASK"
  exit
elif [[ -n ${AHEAD-} ]]; then
  unpack_deliveries
  exit
fi
rm -f "$STATE/prepared"
if [[ -n ${PACK-} ]] && ! is_delivered; then
  say "nothing came from the pack for these settings yet, so the join will prepare this host"
  exit
fi

tune_kernel
use_delivered_packages
command -v curl >/dev/null || install_packages
# Nothing else here needs the packages.
in_background install_packages
in_background install_the_rest
await_background
rm -rf "$INBOX"

sync --file-system /opt /var/lib/containerd /etc
record "$STATE/prepared" <<<"$STAMP"
say "prepared"
