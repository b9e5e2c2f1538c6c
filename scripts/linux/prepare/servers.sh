# shellcheck shell=bash
# The site's name servers and time servers, in front of the host's own. With an empty list, its own return.
# Inputs: ADDRESS
# Lists:  DNS_SERVERS, TIME_SERVERS (either may be missing)

is_active() { systemctl is-active --quiet "$1"; }

# drop_in FILE SERVERS: standard input is the file's text, unless there are no servers. True if the file changed.
drop_in() {
  cat >drop-in
  if [[ -n $2 ]]; then put drop-in "$1" 644; else [[ -e $1 ]] && rm "$1"; fi
}

# replace_lines FILE PATTERN LINE...: for a file that takes no drop-in. Its own such lines are kept as comments.
replace_lines() {
  sed -E '/^# From kubehatch$/,$d; s/^#before-kubehatch //' "$1" >lines
  if (($# > 2)); then
    sed -Ei "s/^($2)\b/#before-kubehatch &/; \$a\\" lines
    printf '%s\n' '# From kubehatch' "${@:3}" >>lines
  fi
  # Written in place, since it may be a link or a mount.
  ! cmp -s lines "$1" && cat lines >"$1"
}

# It may run and leave resolv.conf to others, as cloud-init has it do on the Red Hat family.
network_manager_sets_them() {
  local name=org.freedesktop.NetworkManager
  is_active NetworkManager &&
    [[ $(busctl get-property $name /org/freedesktop/NetworkManager/DnsManager $name.DnsManager RcManager) != *unmanaged* ]]
}

# True if they changed.
set_name_servers() {
  local servers=("$@") index network
  index=$(ip -4 -o address show to "$ADDRESS" | cut -d: -f1)
  network=$(sed -n 's/^NETWORK_FILE=//p' "/run/systemd/netif/links/$index" 2>/dev/null) || true
  if network_manager_sets_them; then
    drop_in /etc/NetworkManager/conf.d/kubehatch-dns.conf "$*" <<<$'[global-dns-domain-*]\nservers='"$(IFS=, && echo "$*")" || return
    nmcli general reload conf,dns-full || fail "NetworkManager refuses the name servers"
  elif is_active systemd-resolved && [[ -n $network ]]; then
    printf '%s\n' '[Network]' DNS= "DNS=$*" '[DHCPv4]' UseDNS=no |
      drop_in "/etc/systemd/network/${network##*/}.d/kubehatch-dns.conf" "$*" || return
    # The file is for the next boot. Reloading it would take the link's routes and the virtual IP away for a moment.
    if (($#)); then resolvectl dns "$index" "$@"; else networkctl reload && resolvectl revert "$index"; fi ||
      fail "systemd-resolved refuses the name servers"
  elif is_active systemd-resolved; then
    printf '%s\n' '[Resolve]' DNS= "DNS=$*" 'Domains=~.' | drop_in /etc/systemd/resolved.conf.d/kubehatch.conf "$*" || return
    systemctl restart systemd-resolved || fail "$(unit_log systemd-resolved)"
  else
    replace_lines /etc/resolv.conf nameserver "${servers[@]/#/nameserver }"
  fi
}

# A pod keeps the name servers with which it began, and CoreDNS asks them for all others. The kubelet starts it anew.
restart_cluster_dns() {
  local own='labels."io.kubernetes.pod.namespace"==kube-system,labels."io.kubernetes.pod.name"~=^coredns-'
  { ctr -n k8s.io --connect-timeout 1s containers ls --quiet "$own" | xargs -rn1 ctr -n k8s.io tasks kill; } 2>/dev/null || true
}

set_time_servers() {
  local servers=("${@/%/ iburst}") entry file unit
  for entry in chronyd:/etc/chrony.conf chrony:/etc/chrony/chrony.conf; do
    unit=${entry%:*} file=${entry#*:}
    [[ -e $file ]] && command -v chronyd >/dev/null || continue
    replace_lines "$file" 'pool|server|sourcedir' "${servers[@]/#/server }" || true
    (($# == 0)) || systemctl enable --quiet --now "$unit" || fail "chrony does not start: $(unit_log "$unit")"
    systemctl try-restart "$unit" || fail "chrony refuses the time servers: $(unit_log "$unit")"
    return
  done
  (($# == 0)) || systemctl enable --quiet --now systemd-timesyncd 2>/dev/null ||
    fail "network.timeServers needs chrony or systemd-timesyncd on this host"
  printf '%s\n' '[Time]' NTP= "NTP=$*" | drop_in /etc/systemd/timesyncd.conf.d/kubehatch.conf "$*" || return 0
  systemctl try-restart systemd-timesyncd
}

# A host that never had either setting is not looked at.
use_site_servers() {
  if [[ ${DNS_SERVERS[*]-} != "$(state dns-servers)" ]]; then
    record "$STATE/dns-servers" <<<changing
    ! set_name_servers "${DNS_SERVERS[@]}" || restart_cluster_dns
    record "$STATE/dns-servers" <<<"${DNS_SERVERS[*]-}"
  fi
  if [[ ${TIME_SERVERS[*]-} != "$(state time-servers)" ]]; then
    record "$STATE/time-servers" <<<changing
    set_time_servers "${TIME_SERVERS[@]}"
    record "$STATE/time-servers" <<<"${TIME_SERVERS[*]-}"
  fi
}
