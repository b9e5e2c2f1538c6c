# shellcheck shell=bash
# Joins this host to the cluster. The token is in JOIN_CONFIGURATION, which is never written to disk.
# Inputs: CLUSTER, ADDRESS, KUBERNETES_VERSION, STAMP, JOIN_CONFIGURATION

lock
claim_host
trap 'rm -f /etc/kubernetes/bootstrap-kubelet.conf' EXIT
run_kubeadm join join --config values/JOIN_CONFIGURATION
finish_joining
