# shellcheck shell=bash
# Makes the cluster, on this control plane. The caller has proof that there is none yet.
# Inputs: CLUSTER, ADDRESS, KUBERNETES_VERSION, STAMP

lock
require_valid_settings
claim_host
run_kubeadm init init --config "$STATE/kubeadm.yaml" --skip-token-print --skip-phases show-join-command \
  ${RESTORED:+--ignore-preflight-errors=DirAvailable--var-lib-etcd}
# It bypasses RBAC and cannot be revoked.
rm -f /etc/kubernetes/super-admin.conf
finish_joining
