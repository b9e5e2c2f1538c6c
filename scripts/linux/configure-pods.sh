# shellcheck shell=bash
# Brings this node's static pods in line with the plan, one at a time. A pod that does not come up is put back.
# Inputs: CLUSTER, ADDRESS, ALONE (set if no other control plane can take the virtual IP),
#         PUBLICATION (the cluster's settings), UPGRADE (apply, node or empty), UPGRADE_CONFIGURATION
# Lists:  PHASES (of `kubeadm init phase`, that write this node's manifests)

lock
refuse_foreign_host
require_valid_settings
record "$STATE/configured" <<<changing
mirror_files "$STATE/patches" || true
put_files "$STATE/kubeadm.yaml" || true
credentials_changed=
! put_files "$PKI" || credentials_changed=yes
[[ -n $ALONE ]] || yield_virtual_ip

[[ -z $PUBLICATION ]] || run_kubeadm_patiently configure init phase upload-config all --config values/PUBLICATION
[[ -z $UPGRADE ]] || run_kubeadm_patiently upgrade upgrade "$UPGRADE" phase preflight --config values/UPGRADE_CONFIGURATION

# kubeadm keeps any certificate that it finds, so it makes the new one in an empty place. The API server reloads it.
reissue_serving_certificate() {
  mkdir -p pki && cp "$PKI"/ca.{crt,key} pki
  in_place_of "$PKI" pki kubeadm init phase certs apiserver --config "$STATE/kubeadm.yaml"
  names() { openssl x509 -noout -ext subjectAltName -in "$1"; }
  [[ $(names pki/apiserver.crt) != "$(names "$PKI/apiserver.crt")" ]] || return 0
  put pki/apiserver.key "$PKI/apiserver.key" && put pki/apiserver.crt "$PKI/apiserver.crt" 644
  poll "$((DEADLINE / 3))" serves_new_certificate || fail "the API server does not serve its new certificate"
}

serves_new_certificate() {
  [[ $(openssl s_client -connect "$ADDRESS:6443" </dev/null 2>/dev/null | openssl x509 2>/dev/null) == "$(<"$PKI/apiserver.crt")" ]]
}

# in_place_of FOLDER SCRATCH COMMAND...: the command alone sees SCRATCH there, so the kubelet acts on none of it.
in_place_of() {
  # shellcheck disable=SC2016
  unshare --mount sh -c 'mount --bind "$2" "$1" && shift 2 && exec "$@"' sh "$@" >kubeadm.log 2>&1 || fail "$(tail -n 5 kubeadm.log)"
}

# etcd reads these flags only when it has no data, and a join writes other values than this phase does.
differs() { ! diff -q -I '--initial-cluster' "$1" "$2" >/dev/null; }

replace_pod() {
  local pod=$1 before cause
  before=$(running_container "$pod")
  cp "$MANIFESTS/$pod.yaml" previous.yaml
  say "restarting $pod"
  # The kubelet passes over a file whose name starts with a dot.
  install -m 600 "manifests/$pod.yaml" "$MANIFESTS/.new" && sync "$MANIFESTS/.new" && mv "$MANIFESTS/.new" "$MANIFESTS/$pod.yaml"
  ! poll "$((DEADLINE / 3))" is_replaced "$pod" "$before" || return 0
  cause=$(troubles)
  cp previous.yaml "$MANIFESTS/$pod.yaml"
  poll "$((DEADLINE / 3))" is_healthy "$pod" || true
  fail "$pod did not come up with the new settings, and was put back:"$'\n'"$cause"
}

systemctl start kubelet
mkdir manifests
for phase in "${PHASES[@]}"; do
  read -ra words <<<"$phase"
  in_place_of "$MANIFESTS" manifests kubeadm init phase "${words[@]}" --config "$STATE/kubeadm.yaml"
done
[[ ! -f $PKI/apiserver.crt ]] || reissue_serving_certificate
for pod in $(own_pods); do
  if differs "manifests/$pod.yaml" "$MANIFESTS/$pod.yaml"; then
    replace_pod "$pod"
  elif [[ $pod == kube-apiserver && -n $credentials_changed ]]; then
    before=$(running_container "$pod")
    ctr -n k8s.io tasks kill "$before"
    poll "$((DEADLINE / 3))" is_replaced "$pod" "$before" || fail "$pod did not come back:"$'\n'"$(troubles)"
  fi
done
for pod in $(own_pods); do
  poll "$((DEADLINE / 3))" is_healthy "$pod" || fail "$pod is not healthy:"$'\n'"$(troubles)"
done
# kubeadm would replace the pods too, but it waits up to a minute for each one's mirror in the API.
[[ -z $UPGRADE ]] || run_kubeadm_patiently upgrade upgrade "$UPGRADE" --config values/UPGRADE_CONFIGURATION \
  --skip-phases preflight,control-plane,kubelet-config,addon
