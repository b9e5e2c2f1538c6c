# shellcheck shell=bash
# Gives this node's kubelet the plan's version, flags and configuration. It restarts only if one of them changed.
# Inputs: CLUSTER, ADDRESS, KUBERNETES_VERSION, STAMP

lock
refuse_foreign_host
record "$STATE/configured" <<<changing
mirror_files "$STATE/patches" || true
put_files / || true
ln -sfn "/opt/kubehatch/kubelet-$KUBERNETES_VERSION/kubelet" /usr/local/bin/kubelet
if [[ -f /etc/kubernetes/kubelet.conf ]]; then
  run_kubeadm_patiently configure upgrade node phase kubelet-config --patches "$STATE/patches"
  rm -rf /etc/kubernetes/tmp/kubeadm-kubelet-config*
fi

kubelet_is_healthy() { curl --silent --fail --noproxy '*' --max-time 2 --output /dev/null http://127.0.0.1:10248/healthz; }

if [[ $(kubelet_inputs) != "$(state kubelet.running)" ]] || ! kubelet_is_healthy; then
  say "restarting the kubelet"
  rm -f "$STATE/kubelet.running"
  mapfile -t pods < <(own_pods)
  running=$(readlink "/proc/$(systemctl show --value --property MainPID kubelet)/exe") || true
  # Another version takes the static pods for new ones, and would kill the old ones all at once and with no grace.
  if ((${#pods[@]})) && [[ -n $running && ! $running -ef /usr/local/bin/kubelet ]]; then
    trap resume_services EXIT
    systemctl stop kubehatch-vip
    stop_pods "${pods[@]}"
  fi
  systemctl restart kubelet
  poll "$((DEADLINE / 3))" kubelet_is_healthy || fail "the kubelet does not start:"$'\n'"$(unit_log kubelet 5)"
  ill=$(first_ill_pod)
  [[ -z $ill ]] || fail "$ill did not come back:"$'\n'"$(troubles)"
  kubelet_inputs | record "$STATE/kubelet.running"
fi
sync --file-system /var/lib/kubelet "$STATE"
record "$STATE/configured" <<<"$STAMP"
