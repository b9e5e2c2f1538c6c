# shellcheck shell=bash
# Gives kube-proxy and CoreDNS the settings and patches that this control plane has.

run_kubeadm_patiently configure init phase addon all --config "$STATE/kubeadm.yaml"
