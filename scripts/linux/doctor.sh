# shellcheck shell=bash
# Prints what `kubehatch doctor` judges, as NAME=VALUE lines. Changes nothing.
# Inputs: ADDRESS
# Lists:  DOWNLOADS (name, version, URL and checksum URL of each), REGISTRIES, PROXY

echo "architecture=$(uname -m)"
echo "systemd=$([[ ! -d /run/systemd/system ]] || echo yes)"
echo "cpus=$(nproc)"
echo "memory=$(awk '$1 == "MemTotal:" {print $2}' /proc/meminfo)"
echo "disk=$(df --output=avail -k /var/lib | tail -n1)"
echo "machine_id=$(cat /etc/machine-id 2>/dev/null || true)"
echo "product_uuid=$(cat /sys/class/dmi/id/product_uuid 2>/dev/null || true)"

if command -v ip >/dev/null; then
  device=$(ip -4 -o address show to "$ADDRESS" | awk '{print $2; exit}')
  echo "device=$device"
  [[ -z $device ]] || echo "mac=$(ip -o link show dev "$device" | grep -oP 'link/ether \K\S+' || true)"
  ip -4 route show | awk '$1 ~ /^[0-9]/ {print "route=" $1}'
fi

# probe KIND URL: prints the HTTP status, 000 if there was no answer. One byte is asked for, since some servers refuse HEAD.
probe() {
  local status
  status=$(curl --silent --location --range 0-0 --max-filesize 1M --max-time 10 --output /dev/null \
    --write-out '%{http_code}' "$2") || true
  echo "$1=${status:-000} $2"
}

if command -v curl >/dev/null; then
  ((${#PROXY[@]} == 0)) || export "${PROXY[@]?}"
  for ((i = 0; i < ${#DOWNLOADS[@]}; i += 4)); do
    [[ -d /opt/kubehatch/${DOWNLOADS[i]}-${DOWNLOADS[i + 1]} ]] || probe download "${DOWNLOADS[i + 2]}" &
  done
  for registry in "${REGISTRIES[@]}"; do probe registry "$registry" & done
  wait
fi
