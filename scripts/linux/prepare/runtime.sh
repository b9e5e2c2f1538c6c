# shellcheck shell=bash
# containerd and the images that the node will run.

containerd_answers() { ctr --connect-timeout 1s version >/dev/null 2>&1; }

start_containerd() {
  local wanted plugins config=/etc/containerd/config.toml
  [[ -e $STATE/containerd || ! -e $config ]] || cp --no-clobber "$config" "$config.before-kubehatch" || true
  containerd --config "files$config" config dump >/dev/null 2>containerd.log || fail "$(tail -n 3 containerd.log)"
  mirror_files /etc/containerd/certs.d || true
  put_files "$config" || true
  put_files "$STATE/proxy.env" || true
  # Running containers outlive a restart, but one is still made only for a reason.
  wanted=$({ readlink /usr/local/bin/containerd && cat "$config" "$STATE/proxy.env"; } | sha256sum)
  if [[ $wanted != "$(state containerd)" ]] || ! containerd_answers; then
    say "starting containerd"
    record "$STATE/containerd" <<<restarting
    { systemctl restart containerd && poll 30 containerd_answers; } || fail "containerd did not start: $(unit_log containerd)"
    plugins=$(ctr plugins ls)
    ! grep -E 'cri.* error' <<<"$plugins" >/dev/null || fail "containerd's CRI did not load: $(unit_log containerd 200 | grep -i cri)"
    record "$STATE/containerd" <<<"$wanted"
  fi
}

pull_image() {
  local log=pull-$BASHPID.log
  say "pulling $1"
  ctr -n k8s.io images pull --local --hosts-dir /etc/containerd/certs.d "$1" >/dev/null 2>"$log" ||
    fail "cannot pull $1: $(tail -n 2 "$log")"
}

# Tags move between patch releases, so kubeadm is asked for them.
pull_images() {
  local name image listed present wanted=("$PAUSE_IMAGE")
  listed=$(kubeadm config images list --config "files$STATE/images.yaml" 2>kubeadm.log) || fail "$(<kubeadm.log)"
  for name in "${IMAGES[@]}"; do wanted+=("$(grep -F "/$name:" <<<"$listed")"); done
  present=$(ctr -n k8s.io images check --quiet 2>/dev/null)
  for image in "${wanted[@]}"; do grep -qxF "$image" <<<"$present" || in_background pull_image "$image"; done
  await_background
}
