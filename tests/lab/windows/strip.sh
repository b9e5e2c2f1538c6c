#!/bin/bash
# Turn a prepared Linux host into a stand-in for Windows: nothing of kubehatch stays but runc and containerd's shim.
set -euo pipefail

systemctl disable --now containerd.service kubelet.service
rm -rf /etc/kubehatch /etc/containerd /etc/cni /opt/cni /usr/local/bin/{containerd,ctr,kubeadm,kubectl,kubelet}
find /etc/systemd/system \( -name 'kubehatch-*' -o -name containerd.service -o -name kubelet.service \) -delete

# Windows finds kubelet.exe on PATH when asked for kubelet, as kubeadm's preflight checks do.
printf '#!/bin/sh\nexec kubelet.exe "$@"\n' >/usr/local/bin/kubelet
chmod +x /usr/local/bin/kubelet
# The Linux kubeadm puts unix:// before an address of another scheme, and then dials this path.
mkdir /pipe
ln -s /run/containerd/containerd.sock /pipe/containerd-containerd

cat >/etc/systemd/system/winrm.service <<END
[Service]
Environment=LAB_DRIVE=/ LANG=C.UTF-8
ExecStart=/usr/bin/python3 /lab/guest/wsman.py
TimeoutStopSec=1
[Install]
WantedBy=multi-user.target
END
