# shellcheck shell=bash
# Hands the virtual IP to another control plane, before this one's API server loses its etcd.

systemctl stop kubehatch-vip
