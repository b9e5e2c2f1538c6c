# shellcheck shell=bash
# Takes this host out of the cluster, if it is this cluster's node of this name. Downloads and logs stay.
# Inputs: CLUSTER, FOR_GOOD (empty if the node will join again: its snapshots and etcd's last data are then kept)

lock
[[ $(state cluster) == "$CLUSTER" && $(state node) == "$NODE" ]] || exit 0
record "$STATE/phase" <<<leaving

systemctl stop kubelet 'kubehatch-*'
# With this file, kubeadm would first ask the cluster, which may be gone, and then edit etcd's members.
rm -f /etc/kubernetes/admin.conf
if containers=$(ctr -n k8s.io --connect-timeout 2s tasks ls --quiet 2>/dev/null); then
  xargs -rn1 -P8 ctr -n k8s.io tasks kill --signal KILL <<<"$containers" 2>/dev/null || true
fi
if [[ -n $FOR_GOOD ]]; then
  rm -rf /var/backups/kubehatch "$RESTORE"
elif [[ -d /var/lib/etcd/member ]]; then
  install -dm 700 "$RESTORE"
  rm -rf "$RESTORE/previous-etcd"
  mv /var/lib/etcd/member "$RESTORE/previous-etcd"
fi
run_kubeadm reset reset --force --cri-socket unix:///run/containerd/containerd.sock --skip-phases preflight,remove-etcd-member

"$PROGRAMS/routes.sh" delete
clear_policy_rules
# A pod network's pod writes these anew. Left here, they would come before the next cluster's own.
rm -f /etc/cni/net.d/{10-flannel.conflist,10-calico.conflist,calico-kubeconfig,05-cilium.conflist}
for link in cni0 flannel.1 vxlan.calico cilium_{host,vxlan}; do ip link delete "$link" 2>/dev/null || true; done
for family in ip ip6; do nft delete table "$family" kube-proxy 2>/dev/null || true; done
find /etc/kubernetes -mindepth 1 ! -name '*.log' -delete
[[ ! -d /var/lib/etcd ]] || find /var/lib/etcd -mindepth 1 ! -name lost+found -delete
rm -rf /var/log/pods/* /run/cni-ipam /run/kubehatch "$STATE"/{patches,services}
rm -f /var/lib/kubelet/config.yaml "$STATE"/{configured,kubelet.*,*.yaml,virtual-ip.conf}
sync --file-system /var/lib "$STATE"
rm -f "$STATE"/{phase,cluster,node}
