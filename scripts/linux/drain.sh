# shellcheck shell=bash
# Evicts the pods of the node TARGET, from this control plane.
# Inputs: ADDRESS, TARGET, PATIENCE (seconds), FORCE (true to evict pods that no controller will make again)

"${KUBECTL[@]}" drain "$TARGET" --ignore-daemonsets --delete-emptydir-data --force="$FORCE" --timeout="${PATIENCE}s" >drain.log 2>&1 ||
  fail "$(grep -vE '^(evicting|Warning|node/)' drain.log | awk '!seen[$0]++' | tail -n 8 | cut -c-400)"
