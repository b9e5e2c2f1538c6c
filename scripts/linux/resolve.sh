# shellcheck shell=bash
# Sends one DNS query from this node to the cluster's DNS Service. Prints the answer, if one comes.
# Inputs: SERVER, QUERY (base64), PATIENCE (seconds)

exec 3<>"/dev/udp/$SERVER/53"
base64 -d <<<"$QUERY" >query
cat query >&3 2>/dev/null || exit 0
timeout "$PATIENCE" dd bs=4096 count=1 status=none <&3 2>/dev/null | base64 -w0 || true
