# shellcheck shell=bash
# What runs by itself on a control plane or an etcd node: the virtual IP, and timers that approve, renew and back up.
# Inputs: CLUSTER, ADDRESS, VIRTUAL_IP (may be empty), FOUNDING (set if no node can hold the virtual IP yet)
# Lists:  TIMERS (JOB:FIRST:PERIOD, in seconds)

lock
refuse_foreign_host
units=/etc/systemd/system
for file in services/*; do
  case $file in
    *.service | *.timer) put "$file" "$units/${file##*/}" 644 || true ;;
    *.conf) put "$file" "$PROGRAMS/${file##*/}" 644 || true ;;
    *) put "$file" "$PROGRAMS/${file##*/}" 755 || true ;;
  esac
done
mirror_files "$STATE/services" || true

wants=$units/timers.target.wants
mkdir -p "$wants" "$units/multi-user.target.wants"
rm -f "$wants"/kubehatch-job@*
started=()
for entry in "${TIMERS[@]}"; do
  IFS=: read -r job first period <<<"$entry"
  timer=kubehatch-job@$job.timer
  started+=("$timer")
  mkdir -p "$units/$timer.d"
  printf '[Timer]\nOnActiveSec=%d\nOnUnitInactiveSec=%d\n' "$first" "$period" >"$units/$timer.d/period.conf"
  ln -s ../kubehatch-job@.timer "$wants/$timer"
done
ln -sft "$units/multi-user.target.wants" ../kubehatch-vip.service
# On a new node these units are not loaded yet, and kubeadm is about to reload anyway.
[[ $(state phase) != joined ]] || systemctl daemon-reload
systemctl stop 'kubehatch-job@*.timer'
systemctl start "${started[@]}"

[[ -n $VIRTUAL_IP ]] || exit 0
interface=$(ip -4 -o address show to "$ADDRESS" | awk '{print $2}')
if [[ -n $FOUNDING && -z $(ip -4 -o address show to "$VIRTUAL_IP") ]]; then
  # Any packet makes the kernel ask who has the address.
  ip neighbour flush to "$VIRTUAL_IP"
  curl --silent --noproxy '*' --max-time 0.2 --output /dev/null "http://$VIRTUAL_IP:6443" || true
  holder=$(ip neighbour show to "$VIRTUAL_IP" | awk '/lladdr/ {print $5}')
  [[ -z $holder ]] || fail "the virtual IP $VIRTUAL_IP is in use by $holder; set endpoint.address to a free address"
fi
{ cat "files$STATE/virtual-ip.conf" && printf '%s\n' "\$INTERFACE=$interface"; } >virtual-ip.conf
if put virtual-ip.conf "$STATE/virtual-ip.conf"; then action=restart; else action=start; fi
systemctl "$action" kubehatch-vip || fail "keepalived did not start: $(unit_log kubehatch-vip)"
