#!/bin/bash
# Install the Debian or Ubuntu packages that the lab lacks, without starting their services.
set -euo pipefail

needed=(
  ca-certificates cpio debian-archive-keyring dnsmasq-base docker-registry e2fsprogs fdisk genisoimage grub-common
  grub-pc-bin iproute2 iptables iputils-ping kmod libvirt-clients libvirt-daemon-system mmdebstrap nftables
  openssh-client qemu-system-x86 qemu-utils tinyproxy-bin xsltproc xz-utils
)
installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n')
missing=()
for package in "${needed[@]}"; do
  [[ $installed$'\n' == *"installed $package"$'\n'* && $installed$'\n' != *"-installed $package"$'\n'* ]] ||
    missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

echo "lab: installing ${missing[*]}" >&2
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
  trap 'rm -f $policy' EXIT
  printf '#!/bin/sh\nexit 101\n' >$policy
  chmod +x $policy
fi
export DEBIAN_FRONTEND=noninteractive
# One unreachable source must not stop packages that come from the others.
apt-get update -qq || true
apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null

# Left enabled, the registry would listen on every address after the machine's next boot.
if [[ " ${missing[*]} " == *" docker-registry "* ]] && command -v systemctl >/dev/null; then
  systemctl --quiet disable docker-registry.service || true
fi
