#!/bin/bash
# The site's first process, in new network, mount and PID namespaces. It starts the services and reaps orphans.
#   STATE          the site's folder          SERVER        the address of the mirror, registry and DNS
#   REGISTRY       the registry's storage     REGISTRY_PORT
#   GATEWAY        the hosts' bridge address, with its prefix
#   "$@"           the command that serves the mirror
set -euo pipefail
: "${STATE:?}" "${SERVER:?}" "${REGISTRY:?}" "${REGISTRY_PORT:?}" "${GATEWAY:?}"

record_own_pid() {
  # /proc is still the machine's, so this is the number by which the outside knows the site.
  local stat
  read -r stat </proc/self/stat
  echo "$stat" >"$STATE/init"
}

hide_the_machine() {
  local folder resolver
  mount -t proc proc /proc
  mount -t tmpfs -o mode=755 tmpfs /run
  mkdir -m 1777 /run/lock
  # A new sysfs shows this namespace's interfaces, but comes without the cgroup mounts.
  mkdir /run/cgroup
  mount --rbind /sys/fs/cgroup /run/cgroup
  mount -t sysfs sysfs /sys
  mount --move /run/cgroup /sys/fs/cgroup
  for folder in /etc/libvirt /var/{lib,log,cache}/libvirt; do
    mkdir -p "$STATE/libvirt$folder" "$folder"
    mount --bind "$STATE/libvirt$folder" "$folder"
  done
  # With systemd-resolved this is a link into /run, which is empty now.
  resolver=$(readlink -m /etc/resolv.conf)
  [ -e "$resolver" ] || install -D /dev/null "$resolver"
  echo "nameserver $SERVER" >/run/resolv.conf
  mount --bind /run/resolv.conf "$resolver"
  touch /run/kubehatch-site
}

make_network() {
  local setting
  ip link set lo up
  ip address add "$SERVER/32" dev lo
  # Without an address of its own, a bridge's changes as hosts come and go.
  ip link add hosts address 02:6b:68:00:00:01 type bridge
  ip address add "$GATEWAY" dev hosts
  ip link set hosts up
  echo 1 >/proc/sys/net/ipv4/ip_forward
  # The bridge stands for a switch, which libvirt's firewall rules must not reach.
  for setting in /proc/sys/net/bridge/bridge-nf-call-*; do
    [ ! -e "$setting" ] || echo 0 >"$setting"
  done
}

hide_unusable_kvm() {
  # Without these CPU flags a KVM guest hangs. And if QEMU's user cannot open the device, libvirt distrusts its
  # cache and probes QEMU again at every call, which adds 20 s to each new VM.
  [ -e /dev/kvm ] || return 0
  if ! grep -qwE 'vmx|svm' /proc/cpuinfo ||
    ! setpriv --reuid=libvirt-qemu --regid=kvm --init-groups test -w /dev/kvm; then
    install -m 0 /dev/null /run/no-kvm
    mount --bind /run/no-kvm /dev/kvm
  fi
}

start_libvirt() {
  mkdir -m 711 /var/lib/libvirt/images
  # As in the package. libvirtd makes it only after it has opened a console's log.
  mkdir -p /var/log/libvirt/qemu
  cat >/etc/libvirt/libvirtd.conf <<END
unix_sock_group = "libvirt"
unix_sock_rw_perms = "0770"
auth_unix_ro = "none"
auth_unix_rw = "none"
END
  # Each of these would reach outside the site, to the machine's AppArmor, systemd or udev.
  cat >/etc/libvirt/qemu.conf <<END
security_driver = "none"
cgroup_controllers = []
namespaces = []
END
  virtlogd >"$STATE/virtlogd.log" 2>&1 &
  libvirtd >"$STATE/libvirtd.log" 2>&1 &
}

start_registry() {
  cat >"$STATE/registry.yml" <<END
version: 0.1
log: {level: error}
http: {addr: "$SERVER:$REGISTRY_PORT"}
storage:
  filesystem: {rootdirectory: "$REGISTRY"}
  maintenance: {readonly: {enabled: true}, uploadpurging: {enabled: false}}
END
  # The registry reads every REGISTRY_* variable as a setting.
  env -i "$(command -v docker-registry)" serve "$STATE/registry.yml" >"$STATE/registry.log" 2>&1 &
}

record_own_pid
hide_the_machine
make_network
hide_unusable_kvm
start_libvirt
start_registry
dnsmasq --keep-in-foreground --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces --log-facility=- \
  --listen-address="$SERVER" --host-record="mirror.lab,$SERVER" --local='/#/' >"$STATE/dnsmasq.log" 2>&1 &
"$@" >"$STATE/mirror.log" 2>&1 &
touch "$STATE/started"
wait
