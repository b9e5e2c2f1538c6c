# shellcheck shell=bash
# Turns the received snapshot into the data of a new one-member etcd, beside the running one.
# Inputs: IMAGES (a kubeadm configuration that names etcd's image), PEER_URL

lock
image=$(kubeadm config images list --config values/IMAGES 2>/dev/null | grep -F /etcd:)
rm -rf "$RESTORE/etcd"
# The jump in revisions makes every client that watched the old data list it afresh.
ctr -n k8s.io run --rm --mount "type=bind,src=$RESTORE,dst=/restore,options=rbind:rw" "$image" "kubehatch-restore-$$" \
  etcdutl snapshot restore /restore/snapshot.db --data-dir /restore/etcd \
  --name "$NODE" --initial-cluster "$NODE=$PEER_URL" --initial-advertise-peer-urls "$PEER_URL" \
  --initial-cluster-token "restored-$EPOCHSECONDS" --bump-revision 1000000000 --mark-compacted >etcdutl.log 2>&1 ||
  fail "the snapshot cannot be restored, and nothing was changed: $(tail -n 2 etcdutl.log)"
rm "$RESTORE/snapshot.db"
