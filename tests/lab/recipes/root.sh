#!/bin/bash
# Configure Debian's packages as a cloud image that knows only the lab.
#   $1 the root to make   $2 the output of debian.sh   $3 the address of the lab's apt repository
set -euo pipefail
root=$1 debian=$2 repository=$3

cp -a "$debian/root/." "$root"
cd "$root"

rm -f etc/apt/sources.list etc/apt/sources.list.d/* etc/apt/apt.conf.d/*mmdebstrap*
printf 'Types: deb\nURIs: %s\nSuites: ./\nTrusted: yes\n' "$repository" >etc/apt/sources.list.d/lab.sources

# Nothing of the machine that built the root may show, and no two hosts may share an identity.
rm -f etc/ssh/ssh_host_* var/lib/dbus/machine-id
: >etc/machine-id
echo localhost >etc/hostname
printf '127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n' >etc/hosts
ln -sf ../run/systemd/resolve/stub-resolv.conf etc/resolv.conf
echo 'LABEL=root / ext4 rw,noatime 0 0' >etc/fstab
echo 'LANG=C.UTF-8' >etc/locale.conf

cat >etc/cloud/cloud.cfg.d/90-lab.cfg <<END
# Never look for a metadata service.
datasource_list: [NoCloud, None]
# Keep the lab's repository as the only one.
apt: {preserve_sources_list: true}
# An RSA key takes many seconds to make under emulation.
ssh_genkeytypes: [ed25519]
END

chroot . systemctl --quiet enable systemd-networkd.service
# Housekeeping that would only take processor time from the tests.
chroot . systemctl --quiet mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
  e2scrub_reap.service fstrim.timer getty-static.service getty@tty1.service systemd-firstboot.service
# These stamps spare the first boot from rebuilding caches that the packages have just built.
touch etc/.updated var/.updated
