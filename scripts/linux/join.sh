# shellcheck shell=bash
# Joins this host to the cluster. The token is in JOIN_CONFIGURATION, which is never written to disk.
# Inputs: CLUSTER, ADDRESS, KUBERNETES_VERSION, STAMP, JOIN_CONFIGURATION

lock
claim_host

# A control plane's kubelet talks to its own API server. While that starts, the kubelet's retries back off by tens of
# seconds, and a restart cuts them short.
wake_kubelet() { poll "$DEADLINE" is_healthy kube-apiserver && systemctl restart kubelet; }

if [[ -f $PKI/ca.key ]]; then
  wake_kubelet >/dev/null 2>&1 9>&- &
  waker=$!
fi
trap 'kill "${waker-}" 2>/dev/null || true; rm -f /etc/kubernetes/bootstrap-kubelet.conf' EXIT
run_kubeadm join join --config values/JOIN_CONFIGURATION
[[ -z ${waker-} ]] || wait "$waker" || fail "its API server is not ready:"$'\n'"$(troubles)"
finish_joining
