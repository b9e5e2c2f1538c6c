#!/bin/bash
# Lay out the mirror's files as their publishers do, each with its publisher's kind of checksum.
#   $1 the folder to fill   $2 the output of debian.sh   $3 a folder with vVERSION/bin for each Kubernetes
set -euo pipefail
out=$1 debian=$2 kubernetes=$3
programs=$debian/unpacked/usr

version_of() { awk -v package="$1" '$1 == package { print $2 }' "$debian/versions"; }
enter() { mkdir -p "$out/$1" && cd "$out/$1"; }
pack() { tar --create --dereference --use-compress-program='gzip -1' --file "$@"; }

for release in "$kubernetes"/v*; do
  enter "dl.k8s.io/release/${release##*/}/bin/linux/amd64"
  for name in kubeadm kubelet kubectl; do
    cp "$release/bin/$name" .
    sha256sum $name | head -c 64 >$name.sha256
  done
done

version=$(version_of containerd)
enter "github.com/containerd/containerd/releases/download/v$version"
archive=containerd-$version-linux-amd64.tar.gz
pack "$archive" -C "$programs" bin/{containerd,containerd-shim-runc-v2,ctr}
sha256sum "$archive" >"$archive.sha256sum"

enter "github.com/opencontainers/runc/releases/download/v$(version_of runc)"
cp "$(find "$programs"/{bin,sbin} -name runc -type f)" runc.amd64
sha256sum runc.amd64 >runc.sha256sum

version=$(version_of containernetworking-plugins)
enter "github.com/containernetworking/plugins/releases/download/v$version"
archive=cni-plugins-linux-amd64-v$version.tgz
pack "$archive" -C "$programs/lib/cni" ./{bandwidth,bridge,host-local,loopback,portmap,ptp}
sha256sum "$archive" >"$archive.sha256"

enter apt
for package in "$debian"/offered/*.deb; do
  file=$(dpkg-deb --field "$package" Package).deb
  cp "$package" "$file"
  dpkg-deb --field "$file"
  printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$file" "$(stat -c %s "$file")" "$(sha256sum "$file" | head -c 64)"
done >Packages
# A date long past, because apt refuses a Release file that is newer than a guest's clock.
printf 'Date: Wed, 01 Jan 2025 00:00:00 UTC\nSHA256:\n %s %s Packages\n' \
  "$(sha256sum Packages | head -c 64)" "$(stat -c %s Packages)" >Release
