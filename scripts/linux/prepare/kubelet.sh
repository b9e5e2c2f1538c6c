#!/bin/bash
# Starts the kubelet. Its flags come from NUL-separated files, since systemd would split them at spaces.
set -eu
flags=(--config=/var/lib/kubelet/config.yaml)
# An etcd node's kubelet has neither file.
if [[ -e /etc/kubernetes/kubelet.conf || -e /etc/kubernetes/bootstrap-kubelet.conf ]]; then
  flags+=(--kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf)
fi
while IFS= read -rd '' flag; do
  [[ -z $flag ]] || flags+=("$flag")
done < <(cat /etc/kubehatch/kubelet.{registration,flags})
# Without KVM, each switch between threads empties QEMU's caches, and Go switches far less on one processor.
[[ $(systemd-detect-virt) != qemu ]] || export GOMAXPROCS=1
exec /usr/local/bin/kubelet "${flags[@]}"
