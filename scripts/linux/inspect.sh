# shellcheck shell=bash
# Prints what the host is, as NAME=VALUE lines. Changes nothing.

lock --shared
for name in cluster node phase prepared configured; do
  [[ ! -f $STATE/$name ]] || echo "$name=$(<"$STATE/$name")"
done
echo "occupied=$(! has_kubeadm_state || echo yes)"
echo "kubelet=$(systemctl is-active kubelet || true)"
echo "boot=$(</proc/sys/kernel/random/boot_id)"
echo "time=$EPOCHSECONDS"
# Only a member has any of the rest.
[[ -f $STATE/cluster ]] || exit 0

# When the first of these certificates expires.
expiry() {
  local file
  for file; do
    [[ ! -f $file ]] || date +%s -d "$(openssl x509 -noout -enddate -in "$file" | cut -d= -f2)"
  done | sort -n | sed -n 1p
}
echo "expires=$(expiry "$PKI/apiserver.crt" "$PKI/etcd/server.crt")"
echo "kubelet_expires=$(expiry /var/lib/kubelet/pki/kubelet-client-current.pem)"
echo "api_server=$(sed -n 's/^ *image: .*kube-apiserver:v//p' "$MANIFESTS/kube-apiserver.yaml" 2>/dev/null || true)"
