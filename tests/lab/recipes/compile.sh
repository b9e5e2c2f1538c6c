#!/bin/bash
# Compile one project's release from its Go modules.
#   $1 the folder to fill   $2 the project   $3 its version   $4 the go command
set -euo pipefail
out=$1 project=$2 version=$3
PATH=${4%/*}:$PATH
export CGO_ENABLED=0 GOTOOLCHAIN=auto GOFLAGS='-mod=mod -buildvcs=false'

# A project's own go.mod replaces modules with folders, so it is built as a dependency of an empty module.
mkdir "$out/module" "$out/bin"
cd "$out/module"
go mod init lab
require() { for module; do go mod edit "-require=$module@v$version"; done; }
# build LINKER_FLAGS [OPTION...] PACKAGE...
build() { go build -o "$out/bin/" -ldflags "-s -w $1" "${@:2}"; }
# This halves the time to compile, and the lab asks little of these programs.
unoptimised='-gcflags=all=-N -l -dwarf=false'

case $project in
  kubernetes)
    IFS=. read -r major minor patch <<<"$version"
    # Its staging modules are required at v0.0.0, and published as v0.MINOR.PATCH.
    # shellcheck disable=SC2013
    for module in $(awk '$2 == "=>" && $3 ~ /staging/ {print $1}' "$(go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@v$version")"); do
      go mod edit "-replace=$module=$module@v0.$minor.$patch"
    done
    require k8s.io/kubernetes
    flags=
    for package in k8s.io/{component-base,client-go/pkg}/version; do
      flags+=" -X $package.gitVersion=v$version -X $package.gitMajor=$major -X $package.gitMinor=$minor"
    done
    build "$flags" k8s.io/kubernetes/cmd/kube{adm,let,ctl,-apiserver,-controller-manager,-scheduler,-proxy}
    ;;
  etcd)
    require go.etcd.io/etcd/{server,etcdctl,etcdutl}/v3
    build '' "$unoptimised" go.etcd.io/etcd/{server,etcdctl,etcdutl}/v3
    mv "$out/bin/server" "$out/bin/etcd"
    ;;
  containerd)
    require "${module:=github.com/containerd/containerd/v2}"
    build "-X $module/version.Version=v$version" "$unoptimised" "$module"/cmd/{containerd,containerd-shim-runc-v2,ctr}
    ;;
  runc)
    require github.com/opencontainers/runc
    CGO_ENABLED=1 build '' -tags seccomp github.com/opencontainers/runc
    ;;
  cni-plugins)
    require "${module:=github.com/containernetworking/plugins}"
    build '' "$unoptimised" "$module"/plugins/{main/{bridge,loopback,ptp},ipam/host-local,meta/{bandwidth,portmap}}
    ;;
esac
rm -r "$out/module"
