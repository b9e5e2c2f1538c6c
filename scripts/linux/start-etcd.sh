# shellcheck shell=bash
# Starts an etcd member on a node of its own, as a static pod under a kubelet that knows no API server.
# Inputs: CLUSTER, ADDRESS, KUBERNETES_VERSION, STAMP

lock
claim_host
for certificate in etcd-server etcd-peer etcd-healthcheck-client; do
  run_kubeadm etcd init phase certs "$certificate" --config "$STATE/kubeadm.yaml"
done
run_kubeadm etcd init phase etcd local --config "$STATE/kubeadm.yaml"
systemctl restart kubelet
finish_joining
