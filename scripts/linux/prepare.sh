# shellcheck shell=bash
# From a stock host to one that kubeadm accepts. It starts no kubelet, and changes nothing that is already right.
# Inputs: CLUSTER, ADDRESS, STAMP, KEEP_SWAP, PAUSE_IMAGE
# Lists:  COMMANDS (COMMAND:PACKAGE), DOWNLOADS (name, version, URL and checksum URL of each), IMAGES, PROXY

lock
refuse_foreign_host
[[ $(uname -m) == x86_64 ]] || fail "this host is $(uname -m); only x86_64 is supported"
[[ -n $(ip -4 -o address show to "$ADDRESS") ]] || fail "no interface of this host has the address $ADDRESS"
[[ $(state prepared) != "$STAMP" ]] || exit 0
rm -f "$STATE/prepared"

source prepare/fetch.sh
source prepare/system.sh
source prepare/runtime.sh
((${#PROXY[@]} == 0)) || export "${PROXY[@]?}"

tune_kernel
command -v curl >/dev/null || install_packages
in_background install_packages
for ((i = 0; i < ${#DOWNLOADS[@]}; i += 4)); do in_background fetch "${DOWNLOADS[@]:i:4}"; done
await_background

link_programs
install_units
start_containerd
pull_images

sync --file-system /opt /var/lib/containerd /etc
record "$STATE/prepared" <<<"$STAMP"
say "prepared"
