#!/bin/bash
# A container host's first process, in its new namespaces: do a kernel's and firmware's work, then become systemd.
#   HOST     the host's folder                LAYERS   the read-only layers of its disk, top first, with colons
#   ADDRESS  its address in a /24             GATEWAY  the site's bridge
#   DROPPED  the capabilities that it must not have, as setpriv takes them
set -euo pipefail
: "${HOST:?}" "${LAYERS:?}" "${ADDRESS:?}" "${GATEWAY:?}" "${DROPPED:?}"

record_own_pid() {
  # /proc is still the site's, so this is the number by which the site knows the host.
  local stat
  read -r stat </proc/self/stat
  echo "$stat" >"$HOST/init"
}

in_site() { nsenter --net=/proc/1/ns/net "$@"; }

plug_in() {
  local offset=${ADDRESS##*.} mac
  # The same address always has the same MAC, so that no neighbour holds a stale one after a rebuild.
  printf -v mac '02:6b:68:00:00:%02x' "$offset"
  # The kernel takes its time to clear away the last boot's cable.
  in_site ip link delete "host$offset" 2>/dev/null || true
  in_site ip link add "host$offset" up master hosts type veth peer name eth0 address "$mac" netns $$
  ip link set lo up
  ip link set eth0 up
  ip address add "$ADDRESS/24" dev eth0
  ip route add default via "$GATEWAY"
  # A new namespace inherits the machine's setting, but a stock host starts with forwarding off.
  echo 0 >/proc/sys/net/ipv4/ip_forward
}

mount_disk() {
  # "volatile" skips every sync. A host's power cut does not lose the machine's page cache, so none is needed.
  rm -rf "$HOST/work"
  mkdir -p "$HOST"/{work,root}
  mount -t overlay overlay -o "lowerdir=$LAYERS,upperdir=$HOST/disk/files,workdir=$HOST/work" \
    -o volatile,index=off,metacopy=off "$HOST/root"
  cd "$HOST/root"
  # An overlay cannot hold the upper layers of containerd's own overlays.
  mkdir -p var/lib/containerd
  mount --bind "$HOST/disk/containerd" var/lib/containerd
}

mount_devices() {
  local device
  mount -t tmpfs -o mode=755 tmpfs dev
  for device in null zero full random urandom tty kmsg; do
    cp -a "/dev/$device" dev
  done
  mkdir dev/pts dev/shm
  mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
  ln -s pts/ptmx dev/ptmx
}

# Give the host a file of its own, filled from standard input, in place of one of the kernel's.
shadow() {
  cat >"$HOST/shadows/${1//\//-}"
  mount --bind "$HOST/shadows/${1//\//-}" "proc/$1"
}

mount_proc() {
  local key
  mkdir -p "$HOST/shadows"
  mount -t proc proc proc
  # Only the network's settings are the host's own.
  mount --bind proc/sys proc/sys
  mount --bind proc/sys/net proc/sys/net
  mount -o remount,bind,ro proc/sys
  # kubelet and tuning scripts insist on writing these.
  for key in vm/{overcommit_memory,panic_on_oom,swappiness,max_map_count} kernel/{panic,panic_on_oops} \
    kernel/keys/root_max{keys,bytes} fs/inotify/max_user_{instances,watches}; do
    shadow "sys/$key" <"/proc/sys/$key"
  done
  shadow sys/kernel/random/boot_id </proc/sys/kernel/random/uuid
  [ ! -e /proc/swaps ] || head -n 1 /proc/swaps | shadow swaps
}

mount_sys() {
  local controllers name
  mount -t sysfs sysfs sys
  mount -o remount,bind,ro sys
  if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
    mount -t cgroup2 cgroup2 sys/fs/cgroup
    return
  fi
  mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    [ -n "$controllers" ] || continue
    name=${controllers#name=}
    mkdir "sys/fs/cgroup/$name"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "sys/fs/cgroup/$name"
  done </proc/self/cgroup
}

# On cgroup v1, systemd clears away the pods' device cgroups just as the kubelet makes them, which holds a pod up for
# ten seconds. It keeps them once a slice beside them has a device policy.
keep_device_cgroups() {
  local class units=etc/systemd/system
  for class in burstable besteffort; do
    mkdir -p "$units/kubepods-$class.slice.d"
    printf '[Unit]\nWants=kubepods-%s-lab.slice\n' "$class" >"$units/kubepods-$class.slice.d/lab.conf"
    printf '[Slice]\nDevicePolicy=closed\n' >"$units/kubepods-$class-lab.slice"
  done
}

record_own_pid
plug_in
mount_disk
mount_devices
mount_proc
mount_sys
[ -e sys/fs/cgroup/cgroup.controllers ] || keep_device_cgroups
hostname "$(<etc/hostname)"

pivot_root . mnt
hash -r
umount --lazy /mnt
mount --make-rshared /
# systemd 256 and later refuse cgroup v1 without the second variable.
exec setpriv --bounding-set="$DROPPED" env -i container=kubehatch-lab SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1 /sbin/init
