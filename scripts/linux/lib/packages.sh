# shellcheck shell=bash
# Which of its distribution's packages a host lacks.
# Lists: COMMANDS (COMMAND:PACKAGE)

# One name a line. COMMANDS has Debian's names.
missing_packages() {
  local entry name
  local -A renamed=()
  command -v apt-get >/dev/null || renamed=([iproute2]=iproute [iptables]=iptables-nft [procps]=procps-ng)
  for entry in "${COMMANDS[@]}"; do
    name=${entry#*:}
    command -v "${entry%:*}" >/dev/null || echo "${renamed[$name]-$name}"
  done
}

# Such as debian-13, rocky-9 or ubuntu-24.04.
distribution() (
  # shellcheck source=/dev/null
  source /etc/os-release
  [[ $ID == ubuntu ]] || VERSION_ID=${VERSION_ID:+${VERSION_ID%%.*}}
  echo "$ID-${VERSION_ID-}"
)
