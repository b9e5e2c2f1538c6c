# shellcheck shell=bash
# Asks the cluster's DNS Service from this node, a few times, which costs less than as many steps. Prints any answer.
# Inputs: SERVER, QUERY (base64), PATIENCE (seconds for each try)

base64 -d <<<"$QUERY" >query
for _ in {1..8}; do
  # A new port each time: the kernel would send the old one's packets where the first went.
  exec 3<>"/dev/udp/$SERVER/53"
  if cat query >&3 && timeout "$PATIENCE" dd bs=4096 count=1 status=none of=answer <&3; then
    base64 -w0 answer
    exit
  fi 2>/dev/null
  sleep 0.1
done
