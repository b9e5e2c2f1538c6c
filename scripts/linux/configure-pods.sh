# shellcheck shell=bash
# Brings this node's static pods in line with the plan. If one does not come up, they are put back.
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
# Another control plane takes the virtual IP until this script ends.
trap resume_services EXIT
[[ -n $ALONE ]] || systemctl stop kubehatch-vip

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

# swap_pods FOLDER POD...: a running kubelet waits 10 to 15 s between a pod and its successor, and most of a minute if
# its API server hangs on a stopped etcd. One that has just started waits for nothing. Other pods run on meanwhile.
swap_pods() {
  local folder=$1 pod
  shift
  say "restarting $*"
  stop_pods "$@"
  for pod; do
    # The kubelet passes over a file whose name starts with a dot.
    install -m 600 "$folder/$pod.yaml" "$MANIFESTS/.new" && sync "$MANIFESTS/.new" && mv "$MANIFESTS/.new" "$MANIFESTS/$pod.yaml"
  done
  systemctl start kubelet
}

systemctl start kubelet
mkdir manifests
for phase in "${PHASES[@]}"; do
  read -ra words <<<"$phase"
  in_place_of "$MANIFESTS" manifests kubeadm init phase "${words[@]}" --config "$STATE/kubeadm.yaml"
done
[[ ! -f $PKI/apiserver.crt ]] || reissue_serving_certificate
changed=()
for pod in $(own_pods); do
  if differs "manifests/$pod.yaml" "$MANIFESTS/$pod.yaml"; then
    changed+=("$pod")
  elif [[ $pod == kube-apiserver && (-n $credentials_changed || ${changed[*]} == etcd) ]]; then
    changed+=("$pod")
  fi
done
cp -R "$MANIFESTS" previous
((${#changed[@]} == 0)) || swap_pods manifests "${changed[@]}"
if ill=$(first_ill_pod) && [[ -n $ill ]]; then
  cause=$(troubles)
  ((${#changed[@]})) || fail "$ill is not healthy:"$'\n'"$cause"
  # A newer etcd may have rewritten its data, so one that works stays.
  [[ $ill == etcd || ${changed[0]} != etcd ]] || changed=("${changed[@]:1}")
  swap_pods previous "${changed[@]}"
  first_ill_pod >/dev/null
  fail "$ill did not come up with the new settings, and was put back:"$'\n'"$cause"
fi
# kubeadm would replace the pods too, but it waits up to a minute for each one's mirror in the API.
[[ -z $UPGRADE ]] || run_kubeadm_patiently upgrade upgrade "$UPGRADE" --config values/UPGRADE_CONFIGURATION \
  --skip-phases preflight,control-plane,addon
