# shellcheck shell=bash
# The kernel, the distribution's packages and systemd's units.

# shellcheck source=servers.sh
source prepare/servers.sh
# shellcheck source=guards.sh
source prepare/guards.sh

tune_kernel() {
  grep -qw overlay /proc/filesystems || modprobe overlay
  [[ -d /proc/sys/net/bridge ]] || modprobe br_netfilter
  put prepare/modules.conf /etc/modules-load.d/kubehatch.conf 644 || true
  put prepare/sysctl.conf /etc/sysctl.d/99-kubehatch.conf 644 || true
  sysctl --quiet --load /etc/sysctl.d/99-kubehatch.conf
  put prepare/networkd.conf /etc/systemd/networkd.conf.d/kubehatch.conf 644 || true
  if [[ -z $KEEP_SWAP ]]; then
    (($(wc -l </proc/swaps) <= 1)) || swapoff --all
    ln -sf /dev/null /etc/systemd/system/swap.target
  fi
  grep -qxF "$ADDRESS $NODE" /etc/hosts 2>/dev/null || printf '\n%s %s\n' "$ADDRESS" "$NODE" >>/etc/hosts
  use_site_servers
}

# First-boot updates hold the package manager's locks. They are waited for, never broken.
apt_get_once_free() {
  DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes "$@" >apt.log 2>&1 && return
  grep -qE 'Could not get lock|Unable to (acquire|lock)' apt.log || fail "apt-get $1 failed:"$'\n'"$(tail -n 10 apt.log)"
  grep -q lock progress || say "waiting for the package manager's lock"
  return 1
}

install_packages() {
  local missing
  mapfile -t missing < <(missing_packages)
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  if command -v apt-get >/dev/null; then
    poll "$DEADLINE" apt_get_once_free update
    poll "$DEADLINE" apt_get_once_free install --no-install-recommends "${missing[@]}"
  elif command -v dnf >/dev/null; then
    # It waits for its lock by itself.
    dnf --assumeyes --setopt=install_weak_deps=False install "${missing[@]}" >dnf.log 2>&1 ||
      fail "dnf install failed:"$'\n'"$(tail -n 10 dnf.log)"
  else
    fail "install ${missing[*]} first: this host has neither apt-get nor dnf"
  fi
}

install_units() {
  local file reload=--no-reload
  for file in lib/{base,pods}.sh prepare/{kubelet.sh,routes.sh,clock.sh,masquerade.nft}; do
    put "$file" "$PROGRAMS/${file##*/}" 755 || true
  done
  for file in prepare/*.{service,timer}; do put "$file" "/etc/systemd/system/${file##*/}" 644 && reload=; done
  for file in "$STATE"/{values,routes} /etc/cni; do put_files "$file" || true; done
  label_for_selinux
  open_firewalld
  keep_network_manager_off_pods
  # Each unit has a condition that holds it back until the host joins.
  systemctl enable --quiet ${reload:+"$reload"} containerd.service kubelet.service kubehatch-routes.{service,timer}
}
