# shellcheck shell=bash
# Installs one cluster's VXLAN and published ports on a hypervisor, such that they return after a reboot.
# With no files, it removes them. It prints only warnings.
# Inputs: SITE, and under files/ the values and lists that hypervisor/wire.sh reads, and haproxy.cfg

lock
home=/etc/libvirt/$SITE units=/etc/systemd/system proxy=/etc/haproxy/$SITE.cfg

has_systemd() { [[ -d /run/systemd/system ]]; }

remove_units() {
  local unit
  for unit in "$@"; do
    [[ -e $units/$unit ]] || continue
    systemctl disable --quiet --now "$unit"
    systemctl reset-failed "$unit" 2>/dev/null || true
    rm "$units/$unit"
  done
  ! has_systemd || systemctl daemon-reload
}

# install_unit TEMPLATE NAME
install_unit() {
  sed "s/@SITE@/$SITE/g" "hypervisor/$1" >"$2"
  put "$2" "$units/$2" 644 || true
  systemctl enable --quiet "$2"
}

if [[ ! -d files ]]; then
  remove_units "$SITE"{.timer,.service,-ports.service}
  [[ ! -e $home/wire.sh ]] || bash "$home/wire.sh" delete
  rm -rf "$home" "$proxy"
  exit 0
fi

if [[ -e files/haproxy.cfg ]]; then
  has_systemd || fail "publish needs systemd on the hypervisor"
  haproxy -c -q -f files/haproxy.cfg 2>haproxy.log || fail "$(<haproxy.log)"
fi
[[ ! -e $home/wire.sh ]] || bash "$home/wire.sh" close
cp lib/base.sh hypervisor/{wire.sh,peers.nft} files
install -dm 700 "$home"
for file in files/{*.sh,*.nft,values/*,lists/*}; do put "$file" "$home${file#files}" || true; done
bash "$home/wire.sh" add

if has_systemd; then
  install_unit wire.service "$SITE.service"
  install_unit wire.timer "$SITE.timer"
  systemctl start "$SITE.timer"
else
  echo "warning: $NODE: it does not run systemd; have it run \`bash $home/wire.sh add\` after libvirt at each boot"
fi

listens() {
  local pid
  for pid in $(ss -Hltnp "sport = :$1" | grep -oP 'pid=\K[0-9]+'); do
    ! grep -qs "$SITE-ports" "/proc/$pid/cgroup" || return 0
  done
  return 1
}

if [[ -e files/haproxy.cfg ]]; then
  # SELinux lets haproxy read its settings under /etc/haproxy, and use other ports than the web's only with this.
  [[ $(getsebool haproxy_connect_any 2>/dev/null) != *off ]] || setsebool -P haproxy_connect_any on
  if put files/haproxy.cfg "$proxy" 644; then changed=yes; else changed=; fi
  install_unit ports.service "$SITE-ports.service"
  if ! systemctl is-active --quiet "$SITE-ports.service"; then
    systemctl restart "$SITE-ports.service" || fail "haproxy did not start: $(unit_log "$SITE-ports.service" 8)"
  elif [[ -n $changed ]]; then
    systemctl reload "$SITE-ports.service"
  fi
  # A reload that fails leaves the old ports, and says so only in the log.
  load_values files
  for port in "${PORTS[@]}"; do
    poll 10 listens "$port" || fail "haproxy cannot listen on port $port: $(unit_log "$SITE-ports.service" 8)"
  done
else
  remove_units "$SITE-ports.service"
  rm -f "$proxy"
fi
