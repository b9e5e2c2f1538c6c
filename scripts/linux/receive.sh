#!/bin/sh
# The command that SSH runs for a delivery. Standard input is a plain archive, for the folder that prepare.sh made.
if [ "$(id -u)" = 0 ]; then as_root=; else as_root='sudo -n'; fi
$as_root tar -xmC /var/cache/kubehatch -f - && exit
# The sender learns of a failure only once it has sent everything.
cat >/dev/null
exit 1
