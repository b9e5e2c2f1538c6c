#!/bin/bash
# Make the layer that gives a container host libvirt and haproxy, and firewalld, NetworkManager and chrony turned off.
#   $1 the template to make   $2 the output of root.sh   $3 the output of container.sh
set -euo pipefail
out=$1 root=$2 container=$3
packages=(
  libvirt-daemon-system libvirt-clients qemu-system-x86 qemu-utils dnsmasq-base iptables nftables haproxy
  firewalld network-manager chrony
)

# mmdebstrap calls this script again as a hook, for its package lists.
if [ -n "${MMDEBSTRAP_APT_CONFIG:-}" ]; then
  mkdir -p "$out/packages/partial"
  APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get install --yes --download-only --no-install-recommends \
    -o "Dir::State::status=$root/var/lib/dpkg/status" -o "Dir::Cache::archives=$out/packages" "${packages[@]}"
  exit
fi
mmdebstrap --mode=root --variant=extract --architectures=amd64 --include=netbase \
  --extract-hook="bash ${0@Q} ${*@Q}" trixie /dev/null

mkdir "$out"/{layer-0,containerd,work,merged}
mount -t overlay overlay "$out/merged" \
  -o "lowerdir=$container/files:$root,upperdir=$out/layer-0,workdir=$out/work,index=off,metacopy=off"
cd "$out/merged"
mount -t proc proc proc
mount --bind "$out/packages" var/cache/apt/archives
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin usr/sbin/policy-rc.d
DEBIAN_FRONTEND=noninteractive chroot . sh -c \
  'apt-get install --yes --no-install-recommends -o Dpkg::Use-Pty=0 /var/cache/apt/archives/*.deb'
rm usr/sbin/policy-rc.d

chroot . usermod --append --groups libvirt debian
chroot . systemctl --quiet disable haproxy firewalld NetworkManager NetworkManager-wait-online chrony libvirt-guests
chroot . systemctl --quiet mask apparmor.service
# Each of these would reach outside the host, to the machine's AppArmor, cgroups or udev.
printf '%s\n' 'security_driver = "none"' 'cgroup_controllers = []' 'namespaces = []' >etc/libvirt/qemu.conf
printf '%s\n' 'unix_sock_group = "libvirt"' 'auth_unix_ro = "none"' 'auth_unix_rw = "none"' >etc/libvirt/libvirtd.conf
mkdir -p etc/systemd/system/libvirtd.{service,socket}.d
printf '[Socket]\nSocketGroup=libvirt\nSocketMode=0660\n' >etc/systemd/system/libvirtd.socket.d/lab.conf
# libvirt sets up bridges through sysfs. This folder holds only the host's own interfaces.
cat >etc/systemd/system/libvirtd.service.d/lab.conf <<'END'
[Service]
ExecStartPre=sh -c '[ -e /dev/net/tun ] || { mkdir /dev/net && mknod -m 666 /dev/net/tun c 10 200 && \
  mount --bind /sys/devices/virtual/net /sys/devices/virtual/net && mount -o remount,bind,rw /sys/devices/virtual/net; }'
END
printf 'Port 22\nPort 2222\n' >etc/ssh/sshd_config.d/ports.conf
# One of Debian's defaults, which container.sh removed. Without it only root can ping.
echo 'net.ipv4.ping_group_range = 0 2147483647' >etc/sysctl.d/ping.conf

cd /
umount --recursive "$out/merged"
rm -r "$out"/{work,merged,packages}
