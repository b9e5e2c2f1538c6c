#!/bin/bash
# Run a command as nobody, in the libvirt group only. Start it in a mount namespace of its own.
#   unprivileged.sh FOLDER... -- COMMAND...
# Each FOLDER stays at its path, even below one that nobody may not enter, such as /root.
set -euo pipefail

folders=("$PWD")
while [ "$1" != -- ]; do
  folders+=("$1")
  shift
done
shift

mkdir -p /run/kept
mount -t tmpfs tmpfs /run/kept
for index in "${!folders[@]}"; do
  mkdir "/run/kept/$index"
  mount --rbind "${folders[index]}" "/run/kept/$index"
done

# Cover each closed ancestor with an empty open one, and put the folder back below it.
for index in "${!folders[@]}"; do
  ancestor=${folders[index]}
  while ancestor=${ancestor%/*} && [ -n "$ancestor" ]; do
    if [ -d "$ancestor" ] && [[ $(stat -L -c %A "$ancestor") != *[xt] ]]; then
      mount -t tmpfs -o mode=755 tmpfs "$ancestor"
    fi
  done
done
for index in "${!folders[@]}"; do
  if [ ! "${folders[index]}" -ef "/run/kept/$index" ]; then
    (umask 022 && mkdir -p "${folders[index]}")
    mount --rbind "/run/kept/$index" "${folders[index]}"
  fi
done
cd "$PWD"

export HOME=${UNPRIVILEGED_HOME:?} USER=nobody LOGNAME=nobody
install -d -o nobody "$HOME"
# Pulumi takes the home folder from here, not from HOME.
awk -F : -v OFS=: '$1 == "nobody" { $6 = ENVIRON["HOME"] } 1' /etc/passwd >/run/kept/passwd
chmod 644 /run/kept/passwd
mount --bind /run/kept/passwd /etc/passwd
exec setpriv --reuid=nobody --regid=libvirt --groups=libvirt --inh-caps=-all --bounding-set=-all --no-new-privs "$@"
