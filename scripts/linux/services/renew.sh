# shellcheck shell=bash
# Renews this node's certificates once fewer than RENEW_WITHIN seconds of them are left, and restarts what uses them.
# Each node has a margin of its own, so that no two restart together.

lock
due=
for certificate in "$PKI/apiserver.crt" "$PKI/etcd/server.crt"; do
  [[ -f $certificate ]] || continue
  openssl x509 -noout -checkend "$RENEW_WITHIN" -in "$certificate" >/dev/null || due=yes
  # It is also due if the validity was shortened after it was issued.
  ! openssl x509 -noout -checkend "$((VALIDITY + 3600))" -in "$certificate" >/dev/null || due=yes
done
[[ -n $due || -e $STATE/renewing ]] || exit 0
touch "$STATE/renewing"

if [[ -f $PKI/apiserver.crt ]]; then names=(all); else names=(etcd-server etcd-peer etcd-healthcheck-client); fi
for name in "${names[@]}"; do
  output=$(kubeadm certs renew "$name" --config "$STATE/kubeadm.yaml" --kubeconfig /dev/null 2>&1) || fail "$output"
done
sync --file-system "$PKI"

# etcd and the API server read renewed certificates by themselves. These two hold theirs inside a kubeconfig.
for pod in kube-controller-manager kube-scheduler; do
  container=$(running_container "$pod")
  [[ -z $container ]] || ctr -n k8s.io tasks kill "$container"
done
rm "$STATE/renewing"
echo renewed
