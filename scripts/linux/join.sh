# shellcheck shell=bash
# Joins this host to the cluster. The token is in JOIN_CONFIGURATION, and on disk only while the join runs.
# Inputs: CLUSTER, ADDRESS, KUBERNETES_VERSION, STAMP, JOIN_CONFIGURATION

lock
refuse_foreign_host
trap 'rm -f /etc/kubernetes/bootstrap-{kubelet,endpoint}.conf' EXIT
claim_host
run_kubeadm join join --config values/JOIN_CONFIGURATION
if [[ -f $PKI/ca.key ]]; then
  poll "$((DEADLINE - SECONDS - 3))" is_healthy kube-apiserver || fail "its API server is not ready:"$'\n'"$(troubles)"
  # The kubelet began at the endpoint. From its next start it talks to its own API server, as kubeadm intends.
  sed -Ei "s|^( *server:) .*|\1 https://$ADDRESS:6443|" /etc/kubernetes/kubelet.conf
fi
finish_joining
