# shellcheck shell=bash
# Restarts the kubelet, which then registers its Node if that is missing.

lock
systemctl start containerd
systemctl restart kubelet
