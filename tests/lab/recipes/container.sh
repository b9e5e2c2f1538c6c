#!/bin/bash
# Make the layer that turns the cloud image's root into an existing host, running in a container.
#   $1 the layer to make   $2 the output of root.sh   $3 the name server   $4 the machine's kernel release
set -euo pipefail
layer=$1 root=$2 name_server=$3 release=$4

mkdir "$layer"/{files,work,merged}
mount -t overlay overlay -o "lowerdir=$root,upperdir=$layer/files,workdir=$layer/work,index=off,metacopy=off" \
  "$layer/merged"
cd "$layer/merged"

# What cloud-init or an installer would have done.
touch etc/cloud/cloud-init.disabled
chroot . useradd --create-home --shell /bin/bash debian
chroot . install -d -m 700 -o debian -g debian /home/debian/.ssh
echo 'debian ALL=(ALL) NOPASSWD:ALL' >etc/sudoers.d/debian
chmod 440 etc/sudoers.d/debian
cat >etc/ssh/sshd_config.d/lab.conf <<END
HostKey /etc/ssh/ssh_host_ed25519_key
AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/lab_authorized_keys
PermitRootLogin no
# The lab polls this port, and its tests fail to log in on purpose. Neither may lock the site out.
PerSourcePenalties no
END
: >etc/fstab
# Each host's own name then resolves, as sudo and kubeadm expect, whichever template it starts from.
sed -i -E 's/^(hosts:\s+).*/\1files myhostname dns/' etc/nsswitch.conf
rm etc/resolv.conf
echo "nameserver $name_server" >etc/resolv.conf

# The lab plugs in the network, and the rest of these would act on the machine's kernel.
chroot . systemctl --quiet mask systemd-{networkd,networkd-wait-online,resolved,timesyncd,udevd,udev-trigger}.service \
  systemd-{binfmt,modules-load,pstore}.service systemd-{networkd,udevd-control,udevd-kernel}.socket \
  systemd-journald-audit.socket proc-sys-fs-binfmt_misc.automount sys-kernel-{config,debug,tracing}.mount \
  sys-fs-fuse-connections.mount dev-hugepages.mount console-getty.service sshd-keygen.service
mkdir -p etc/systemd/journald.conf.d etc/systemd/system/systemd-sysctl.service.d etc/sysctl.d
printf '[Journal]\nReadKMsg=no\n' >etc/systemd/journald.conf.d/lab.conf
printf '[Service]\nExecStart=\nExecStart=/usr/lib/systemd/systemd-sysctl --prefix=/net\n' \
  >etc/systemd/system/systemd-sysctl.service.d/lab.conf
# Debian's defaults name keys that are read-only here, which would fail every "sysctl --system".
rm -f usr/lib/sysctl.d/*.conf

# A host cannot load modules, so modprobe is told that the usual ones are part of the machine's kernel.
mkdir -p "usr/lib/modules/$release"
printf 'kernel/%s.ko\n' overlay bridge br_netfilter nf_conntrack nf_tables vxlan \
  >"usr/lib/modules/$release/modules.builtin"
touch "usr/lib/modules/$release"/modules.{order,builtin.modinfo}
chroot . depmod "$release"

cd /
umount "$layer/merged"
rm -r "$layer"/{work,merged}
