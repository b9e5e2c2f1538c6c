# shellcheck shell=bash
# The control plane's static pods, seen through containerd, so that none of this needs a working API.
# Inputs: ADDRESS

STATIC_PODS=(etcd kube-apiserver kube-controller-manager kube-scheduler)
MANIFESTS=/etc/kubernetes/manifests
# For curl and etcdctl alike.
ETCD_LOGIN=(--cacert "$PKI/etcd/ca.crt" --cert "$PKI/etcd/healthcheck-client.crt" --key "$PKI/etcd/healthcheck-client.key")

# shellcheck disable=SC2034
KUBECTL=(kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir /run/kubehatch/kubectl --server "https://${ADDRESS-}:6443")

running_container() {
  local filter="labels.\"io.kubernetes.container.name\"==$1,labels.\"io.kubernetes.pod.name\"==$1-$NODE"
  ctr -n k8s.io tasks ls | awk '$3 == "RUNNING" {print $1}' |
    grep -Fxm1 -f <(ctr -n k8s.io containers ls --quiet "$filter") || true
}

is_healthy() {
  local probe=(curl --silent --fail --noproxy '*' --max-time 5 --output /dev/null)
  case $1 in
    etcd) "${probe[@]}" "${ETCD_LOGIN[@]}" https://127.0.0.1:2379/health ;;
    kube-apiserver) "${probe[@]}" --cacert "$PKI/ca.crt" "https://$ADDRESS:6443/readyz" ;;
    # These two serve a certificate of their own making.
    kube-controller-manager) "${probe[@]}" --insecure https://127.0.0.1:10257/healthz ;;
    kube-scheduler) "${probe[@]}" --insecure https://127.0.0.1:10259/healthz ;;
  esac
}

# The pods of this host, in the order in which they depend on each other.
own_pods() {
  local pod
  for pod in "${STATIC_PODS[@]}"; do [[ ! -f $MANIFESTS/$pod.yaml ]] || echo "$pod"; done
}

has_stopped() { [[ -z $(running_container "$1") ]]; }

# stop_pods POD...: the kubelet too, which would start them again. An API server ends slowly without its etcd.
stop_pods() {
  local pod container
  systemctl stop kubelet
  for pod in $(printf '%s\n' "$@" | tac); do
    container=$(running_container "$pod")
    [[ -z $container ]] || ctr -n k8s.io tasks kill "$container" || true
    poll 30 has_stopped "$pod" || ctr -n k8s.io tasks kill --signal KILL "$container"
  done
}

resume_services() { systemctl start kubelet kubehatch-vip || true; }

# Prints the first pod that is not healthy in time.
first_ill_pod() {
  local pod end=$((SECONDS + DEADLINE / 3))
  for pod in $(own_pods); do poll "$((end - SECONDS))" is_healthy "$pod" || { echo "$pod" && return; }; done
}

# in_etcd COMMAND...: etcd's own image has the etcdctl that matches it.
in_etcd() {
  local container
  container=$(running_container etcd)
  [[ -n $container ]] || fail "etcd is not running"
  ctr -n k8s.io tasks exec --exec-id "kubehatch-$$-$RANDOM" "$container" "$@" </dev/null
}

etcdctl() { in_etcd etcdctl "${ETCD_LOGIN[@]}" "$@"; }
