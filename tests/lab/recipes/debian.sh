#!/bin/bash
# Fetch everything that the lab takes from Debian 13.
#   $1/root      the packages of a cloud image, not yet configured for the lab
#   $1/offered   the .deb files that a host may install, with the dependencies that the root lacks
#   $1/unpacked  the programs that the lab serves as downloads and images, with their libraries
#   $1/versions  upstream's version of each of those programs
set -euo pipefail
out=$1

installed=(
  systemd systemd-sysv systemd-resolved systemd-timesyncd libnss-myhostname libpam-systemd dbus udev sudo
  openssh-server cloud-init cloud-guest-utils netplan.io e2fsprogs fdisk netbase curl ca-certificates openssl
  iproute2 iputils-ping kmod procps initramfs-tools linux-image-cloud-amd64
)
offered=(nftables iptables keepalived)
programs=(containerd runc containernetworking-plugins etcd-server etcd-client catatonit busybox-static)

# mmdebstrap calls this script again as a hook, while its package lists still exist.
if [ -n "${MMDEBSTRAP_APT_CONFIG:-}" ]; then
  export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG
  mkdir -p "$out/offered/partial" "$out/programs"
  apt-get install --yes --download-only -o "Dir::Cache::archives=$out/offered" "${offered[@]}"
  rm -r "$out/offered/partial" "$out/offered/lock"
  cd "$out/programs"
  apt-get download "${programs[@]}"
  exit
fi

# The image gets a small initramfs of its own later, so the kernel's package need not make one.
# shellcheck disable=SC2016  # mmdebstrap expands $1
INITRD=No mmdebstrap --mode=root --variant=apt --architectures=amd64 --include="${installed[*]}" \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
  --dpkgopt='path-exclude=/usr/share/locale/*/*' \
  --essential-hook='chroot "$1" dpkg-divert --quiet --local --rename /usr/sbin/update-initramfs' \
  --essential-hook='ln -s /bin/true "$1/usr/sbin/update-initramfs"' \
  --customize-hook='rm "$1/usr/sbin/update-initramfs"' \
  --customize-hook='chroot "$1" dpkg-divert --quiet --local --rename --remove /usr/sbin/update-initramfs' \
  --customize-hook="bash ${0@Q} ${out@Q}" \
  trixie "$out/root"

for package in "$out"/offered/*.deb "$out"/programs/*.deb; do
  dpkg-deb --extract "$package" "$out/unpacked"
  dpkg-deb --show "$package" | sed -E 's/\t([0-9]+:)?([0-9.]+).*/ \2/' >>"$out/versions"
done
rm -r "$out/programs"
