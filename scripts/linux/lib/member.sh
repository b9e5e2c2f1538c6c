# shellcheck shell=bash
# A host's membership: whose it is, and the steps that init, join and etcd share.
# Inputs: CLUSTER, KUBERNETES_VERSION, STAMP, REGISTRATION (a list of kubelet flags),
#         RESTORED (set to start etcd from the unpacked snapshot)

# Where a snapshot is unpacked, and where the data that it replaces is kept.
RESTORE=/var/lib/kubehatch

has_kubeadm_state() {
  [[ -e /etc/kubernetes/kubelet.conf || -e /etc/kubernetes/admin.conf || -d /var/lib/etcd/member ]]
}

refuse_foreign_host() {
  local owner
  owner=$(state cluster)
  if [[ -n $owner && $owner != "$CLUSTER" ]]; then
    fail "this host belongs to another kubehatch cluster ($owner); nothing was changed"
  elif [[ -z $owner ]] && has_kubeadm_state; then
    fail "this host holds a cluster that this stack did not make; nothing was changed. \`kubeadm reset\` frees it"
  elif [[ -n $owner && $(state node) != "$NODE" ]]; then
    fail "this host is already the node $(state node) of this cluster; nothing was changed"
  fi
}

# From here until `finish_joining`, the next run takes the host for half-joined and resets it.
claim_host() {
  refuse_foreign_host
  [[ -z $(state phase) ]] || fail "the host is already $(state phase)"
  record "$STATE/node" <<<"$NODE"
  record "$STATE/cluster" <<<"$CLUSTER"
  record "$STATE/phase" <<<joining
  printf '%s\0' "${REGISTRATION[@]}" >"$STATE/kubelet.registration"
  mkdir -p "$MANIFESTS"
  if [[ -n ${RESTORED-} ]]; then
    install -dm 700 /var/lib/etcd
    mv "$RESTORE/etcd/member" /var/lib/etcd
  fi
  mirror_files "$STATE/patches" || true
  put_files / || true
  # The kubelet renews a certificate only through a link.
  [[ ! -d files/var/lib/kubelet/pki ]] || ln -sf kubelet-server-first.pem /var/lib/kubelet/pki/kubelet-server-current.pem
  ln -sfn "/opt/kubehatch/kubelet-$KUBERNETES_VERSION/kubelet" /usr/local/bin/kubelet
  systemctl start kubehatch-routes.service kubehatch-routes.timer || fail "$(unit_log kubehatch-routes)"
}

kubelet_inputs() { { readlink /usr/local/bin/kubelet && cat "$STATE/kubelet.flags" /var/lib/kubelet/config.yaml; } | sha256sum; }

finish_joining() {
  kubelet_inputs >"$STATE/kubelet.running"
  echo "$STAMP" >"$STATE/configured"
  sync --file-system "$STATE" /var/lib/kubelet
  record "$STATE/phase" <<<joined
}

# run_kubeadm LOG ARGUMENTS...: output and errors stay in /etc/kubernetes/LOG.log, with tokens blanked.
run_kubeadm() {
  local log=/etc/kubernetes/$1.log
  say "kubeadm $2 (its output is in $log)"
  mkdir -p /etc/kubernetes
  install -m 600 /dev/null "$log"
  # It is stopped just short of the step's deadline, which leaves time to say what it was waiting for.
  timeout --verbose "$((DEADLINE - SECONDS > 3 ? DEADLINE - SECONDS - 3 : 1))" kubeadm "${@:2}" 2>&1 9>&- | sed -uE 's/\b([a-z0-9]{6})\.[a-z0-9]{16}\b/\1.[hidden]/g' >>"$log" ||
    fail "kubeadm $2 failed:"$'\n'"$(tail -n 15 "$log" | cut -c-400)"$'\n'"$(troubles)"
}

# For phases that are safe to repeat. kubeadm gives up on an API server that is just starting, and so forbids everything.
run_kubeadm_patiently() { poll "$((DEADLINE / 3))" try_kubeadm "$@" || run_kubeadm "$@"; }

try_kubeadm() { (run_kubeadm "$@") 2>/dev/null; }

# kubeadm only warns of a misspelt field in the kubelet's or kube-proxy's settings, and then drops it.
require_valid_settings() {
  kubeadm config validate --config "files$STATE/kubeadm.yaml" >/dev/null 2>kubeadm.log ||
    fail "kubeadm refuses the settings: $(grep -v 'stack trace' kubeadm.log)"
}

# kube-router's rules outlive its pod. Its address sets do too, but nothing reads them once the rules are gone.
clear_policy_rules() {
  local rules
  rules=$(iptables-save --table filter) || return 0
  [[ $rules != *KUBE-ROUTER-* ]] || grep -vE 'KUBE-(ROUTER|POD-FW|NWPLCY)-' <<<"$rules" | iptables-restore --wait
}

# What the kubelet and any crashed control-plane component last said.
troubles() {
  local pod log
  echo "kubelet:"
  unit_log kubelet 8
  for pod in "${STATIC_PODS[@]}"; do
    log=$(find /var/log/pods/kube-system_"$pod"-* -name '*.log' -printf '%T@ %p\n' 2>/dev/null | sort -n | tail -n1) || true
    [[ -z $log || -n $(running_container "$pod") ]] || { echo "$pod:" && tail -n 5 "${log#* }" | cut -c-300; }
  done
}
