# shellcheck shell=bash
# Saves an etcd snapshot and prints its path. The argument names the series; each keeps its newest KEEP_SNAPSHOTS.

series=${1-scheduled} folder=/var/backups/kubehatch
install -dm 700 "$folder"
# etcd's container sees only its data folder.
scratch=/var/lib/etcd/snapshot-$$.db
trap 'rm -f "$scratch" "$scratch.part" "$folder/.new-$$"' EXIT
output=$(etcdctl --command-timeout 20m snapshot save "$scratch" 2>&1) || fail "$(tail -n 2 <<<"$output")"
mv "$scratch" "$folder/.new-$$"
sync "$folder/.new-$$"
snapshot=$folder/$series-$(date --utc +%Y%m%dT%H%M%SZ).db
mv "$folder/.new-$$" "$snapshot"
printf '%s\n' "$folder/$series"-*.db | head -n "-$((KEEP_SNAPSHOTS > 0 ? KEEP_SNAPSHOTS : 1))" | xargs -r rm --
echo "$snapshot"
