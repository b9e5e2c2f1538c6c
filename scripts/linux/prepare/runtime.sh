# shellcheck shell=bash
# containerd and the images that the node will run.

containerd_answers() { ctr --connect-timeout 1s version >/dev/null 2>&1; }

start_containerd() {
  local wanted plugins config=/etc/containerd/config.toml
  [[ -e $STATE/containerd || ! -e $config ]] || cp --no-clobber "$config" "$config.before-kubehatch" || true
  wanted=$({ readlink /usr/local/bin/containerd && cat "files$config" "files$STATE/proxy.env"; } | sha256sum)
  [[ $wanted == "$(state containerd)" ]] ||
    containerd --config "files$config" config dump >/dev/null 2>containerd.log || fail "$(tail -n 3 containerd.log)"
  mirror_files /etc/containerd/certs.d || true
  put_files "$config" || true
  put_files "$STATE/proxy.env" || true
  # Running containers outlive a restart, but one is still made only for a reason.
  if [[ $wanted != "$(state containerd)" ]] || ! containerd_answers; then
    say "starting containerd"
    record "$STATE/containerd" <<<restarting
    # With other settings it may keep its images elsewhere.
    rm -f "$INBOX/missing-images"
    { systemctl restart containerd && poll 30 containerd_answers; } || fail "containerd did not start: $(unit_log containerd)"
    plugins=$(ctr plugins ls)
    ! grep -E 'cri.* error' <<<"$plugins" >/dev/null || fail "containerd's CRI did not load: $(unit_log containerd 200 | grep -i cri)"
    record "$STATE/containerd" <<<"$wanted"
  fi
}

install_image() {
  local log=image-$BASHPID.log archive
  archive=$(delivered_image "$1")
  if [[ -f $archive ]]; then
    say "importing $1"
    ctr -n k8s.io images import --local "$archive" >/dev/null 2>"$log" || fail "cannot import $1: $(tail -n 2 "$log")"
    rm "$archive"
  else
    say "pulling $1"
    ctr -n k8s.io images pull --local --hosts-dir /etc/containerd/certs.d "$1" >/dev/null 2>"$log" ||
      fail "cannot pull $1: $(tail -n 2 "$log")"
  fi
}

# Tags move between patch releases, so kubeadm is asked for them.
wanted_images() {
  local name listed
  listed=$("$(folder_of kubeadm)/kubeadm" config images list --config "files$STATE/images.yaml" 2>kubeadm.log) ||
    fail "$(<kubeadm.log)"
  for name in "${IMAGES[@]}"; do grep -F "/$name:" <<<"$listed" || fail "kubeadm lists no image for $name"; done
  printf '%s\n' "$PAUSE_IMAGE" "${EXTRA_IMAGES[@]}"
}

find_missing_images() {
  local present=
  # On a host that has just booted, this waits for containerd.
  if [[ -n $(state containerd) ]] && systemctl start containerd 2>/dev/null; then
    present=$(ctr -n k8s.io images check --quiet 2>/dev/null) || true
  fi
  [[ -f wanted-images ]] || wanted_images >wanted-images
  sort -u wanted-images | grep -vxFf <(echo "$present") >missing-images || true
}

install_images() {
  local image
  recall wanted-images && recall missing-images || find_missing_images
  while read -r image; do in_background install_image "$image"; done <missing-images
  await_background
  # On a full disk the kubelet deletes unused images, and a site that needs a pack could not pull them again.
  [[ -z ${PACK-} ]] ||
    xargs -I{} ctr -n k8s.io images label {} io.cri-containerd.pinned=pinned <wanted-images >/dev/null
}
