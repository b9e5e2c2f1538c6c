#!/bin/bash
# Fetch Debian 13's ipset and its own library.
#   $1 the folder to fill
set -euo pipefail
out=$1

mmdebstrap --mode=root --variant=extract --architectures=amd64 --include=ipset trixie "$out/root"
cp "$out"/root/usr/sbin/ipset "$out"/root/usr/lib/x86_64-linux-gnu/libipset.so.?? "$out"
rm -r "${out:?}/root"
