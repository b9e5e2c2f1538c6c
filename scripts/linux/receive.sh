#!/bin/sh
# The command that SSH runs for a delivery. Standard input is a plain archive, for the folder that prepare.sh made.
if [ "$(id -u)" = 0 ]; then as_root=; else as_root='sudo -n'; fi
# In its usual 10 KiB pieces, tar spends longer on writing than sshd does on decrypting.
$as_root tar -xmb 2048 -C /var/cache/kubehatch -f - && exit
# The sender learns of a failure only once it has sent everything.
cat >/dev/null
exit 1
