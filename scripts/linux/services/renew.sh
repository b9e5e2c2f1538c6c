# shellcheck shell=bash
# Renews this node's certificates once fewer than RENEW_WITHIN seconds of them are left, and restarts what uses them.
# Each node has a margin of its own, so that no two restart together.

lasts() { openssl x509 -noout -checkend "$1" -in "$2" >/dev/null; }

# A kubelet renews its own certificate, but not once that has run out, as after a long time switched off.
readmit_kubelet() {
  local current=/var/lib/kubelet/pki/kubelet-client-current.pem
  [[ -f $current ]] && ! lasts 0 "$current" || return 0
  (
    umask 077
    kubeadm kubeconfig user --config "$STATE/kubeadm.yaml" --client-name "system:node:$NODE" --org system:nodes |
      awk '/client-(certificate|key)-data:/ {print $2}' | base64 -d >"${current/current/renewed}"
  )
  ln -sf "${current/current/renewed}" "$current"
  systemctl restart kubelet
}

has_ended() { [[ $(running_container "$1") != "$2" ]]; }

is_due() {
  local certificate
  for certificate in "$PKI/apiserver.crt" "$PKI/etcd/server.crt"; do
    [[ -f $certificate ]] || continue
    lasts "$RENEW_WITHIN" "$certificate" || return 0
    # It is also due if the validity was shortened after it was issued.
    ! lasts "$((VALIDITY + 3600))" "$certificate" || return 0
  done
  [[ -e $STATE/renewing ]]
}

renew() {
  local names=(all) name output pod container
  touch "$STATE/renewing"
  [[ -f $PKI/apiserver.crt ]] || names=(etcd-server etcd-peer etcd-healthcheck-client)
  for name in "${names[@]}"; do
    output=$(kubeadm certs renew "$name" --config "$STATE/kubeadm.yaml" --kubeconfig /dev/null 2>&1) || fail "$output"
  done
  sync --file-system "$PKI"
  # etcd reads its certificates afresh for each connection. The API server's health check moves the virtual IP away.
  for pod in kube-apiserver kube-controller-manager kube-scheduler; do
    container=$(running_container "$pod")
    [[ -n $container ]] || continue
    ctr -n k8s.io tasks kill "$container"
    poll 60 has_ended "$pod" "$container" || true
  done
  rm "$STATE/renewing"
  echo "renewed its certificates"
}

lock
if is_due; then renew; fi
readmit_kubelet
