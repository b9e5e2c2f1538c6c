# shellcheck shell=bash
# Prints the node's logs and documents as a base64 archive. It takes no key, kubeconfig or proxy setting.

mkdir bundle
save() { timeout 20 "${@:2}" >"bundle/$1" 2>&1 || true; }

save system.txt hostnamectl
save units.txt systemctl --no-pager --all list-units 'kube*' 'containerd*'
save failed-units.txt systemctl --no-pager --failed
save disks.txt df -h
save addresses.txt ip address
save routes.txt ip route
save containers.txt ctr -n k8s.io tasks ls
save kernel.log journalctl --no-pager --dmesg --lines=500
for unit in kubelet containerd 'kubehatch-*' 'cloud-*'; do
  save "${unit%-\*}.log" journalctl --no-pager --output=short-iso --lines=2000 --unit="$unit"
done

shopt -s nullglob
for file in /etc/os-release /etc/kubernetes/*.log "$MANIFESTS"/*.yaml /var/lib/kubelet/config.yaml \
  /etc/containerd/config.toml /etc/cni/net.d/* "$STATE"/{phase,prepared,configured} /var/log/pods/kube-system_*/*/*.log; do
  [[ -f $file ]] || continue
  mkdir -p "bundle${file%/*}"
  tail -n 2000 "$file" >"bundle$file"
done

tar --create --gzip --directory bundle . | base64
