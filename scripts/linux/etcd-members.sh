# shellcheck shell=bash
# Prints etcd's members, as a quorum knows them. Every control plane's join asks, and etcdctl takes a second to start.
# Inputs: PATIENCE (seconds)

curl --silent --show-error --fail --noproxy '*' --max-time "$PATIENCE" "${ETCD_LOGIN[@]}" \
  --data '{"linearizable": true}' https://127.0.0.1:2379/v3/cluster/member/list || exit 1
