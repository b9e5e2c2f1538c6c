# shellcheck shell=bash
# SELinux, firewalld and NetworkManager stay on where a host has them. Each is told what a node needs.
# Inputs: ADDRESS

label_for_selinux() {
  selinuxenabled 2>/dev/null || return 0
  if ! cmp -s prepare/kubehatch.cil "$STATE/kubehatch.cil"; then
    say "loading the SELinux module"
    semodule --install prepare/kubehatch.cil
    put prepare/kubehatch.cil "$STATE/kubehatch.cil" || true
  fi
  restorecon -R "$PROGRAMS" /opt/kubehatch /opt/cni /usr/local/bin
}

open_firewalld() {
  local file name changed='' pods segment
  command -v firewall-cmd >/dev/null || return 0
  pods=$(<"files$STATE/values/POD_CIDR")
  segment=$(ip -4 -o address show to "$ADDRESS" | awk '{print $4}')
  for file in prepare/firewalld-*.xml; do
    name=${file#prepare/firewalld-}
    sed "s|@PODS@|$pods|; s|@SEGMENT@|$segment|" "$file" >"$name"
    ! put "$name" "/etc/firewalld/${name%%-*}/kubehatch-${name#*-}" 644 || changed=yes
  done
  if [[ -n $changed ]] && is_active firewalld; then firewall-cmd --quiet --reload; fi
}

keep_network_manager_off_pods() {
  [[ -d /etc/NetworkManager ]] || return 0
  if put prepare/network-manager.conf /etc/NetworkManager/conf.d/kubehatch.conf 644 && is_active NetworkManager; then
    nmcli general reload conf
  fi
}
