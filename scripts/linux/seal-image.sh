# shellcheck shell=bash
# Takes from a prepared guest all that makes it one machine, and powers it off. Programs and images stay.
# Inputs: ADDRESS, LOGIN (the account that the build logged in with)

lock
[[ -n $(state prepared) ]] || fail "the guest is not prepared"
# cloud-init writes its state until it ends. Its status only tells how its modules fared.
cloud-init status --wait >/dev/null || true
systemctl stop containerd
# containerd makes this once, and names itself by it.
rm -f /var/lib/containerd/*introspection*/uuid
rm -rf "$STATE"/{prepared,values,routes} /etc/containerd/certs.d/* /etc/cni/net.d/10-routed.conflist
sed -i "/^${ADDRESS//./\\.} $NODE\$/d; s/^127\.0\.1\.1[[:space:]].*\b$NODE\b.*//" /etc/hosts
if command -v apt-get >/dev/null; then apt-get clean; else dnf --quiet clean all; fi

cloud-init clean --logs --seed
rm -f /etc/netplan/50-cloud-init.yaml /etc/network/interfaces.d/50-cloud-init* /etc/sudoers.d/90-cloud-init-users \
  /etc/NetworkManager/system-connections/cloud-init-* /etc/sysconfig/network-scripts/ifcfg-e*
userdel --force --remove "$LOGIN" 2>/dev/null || ! id "$LOGIN" >/dev/null 2>&1
rm -f /etc/ssh/ssh_host_* /root/.ssh/authorized_keys /etc/{passwd,shadow,group,gshadow,subuid,subgid}-
echo localhost >/etc/hostname

# The journal moves to memory, and the seed for random numbers is saved now and not again at power-off.
journalctl --relinquish-var
systemctl stop systemd-random-seed.service
rm -rf /var/log/journal/* /var/lib/systemd/{random-seed,credential.secret} /var/lib/dbus/machine-id \
  /var/lib/NetworkManager/{secret_key,*.lease} /var/lib/dhcp/*
find /var/log -type f -exec truncate --size 0 {} +
# At first boot systemd mounts its ID over the file, until it can write it there.
! mountpoint --quiet /etc/machine-id || umount /etc/machine-id
: >/etc/machine-id

sync
fstrim --all
# Only once the caller has hung up, so that it learns that this step went well.
systemd-run --quiet --collect bash -c \
  'while ((SECONDS < 30)) && ss -Htn state established sport = :22 | grep -q .; do sleep 0.5; done; systemctl poweroff'
