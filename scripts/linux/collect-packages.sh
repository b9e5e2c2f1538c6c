# shellcheck shell=bash
# Prints the distribution's name, and then a base64 archive of the packages that this host would install as a node.
# Its own package manager picks and verifies them. Nothing is installed, and nothing is left behind.
# Lists: COMMANDS (COMMAND:PACKAGE), PROXY

source lib/packages.sh
((${#PROXY[@]} == 0)) || export "${PROXY[@]?}"
mapfile -t names < <(missing_packages)
work=$(mktemp -dp /var/tmp)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{packed,lists/partial,archives/partial}

quietly() { "$@" >packages.log 2>&1 || fail "$1 failed:"$'\n'"$(tail -n 10 packages.log)"; }

collect_debs() {
  local file name apt=(apt-get --yes -o Debug::NoLocking=1 -o APT::Sandbox::User=root)
  apt+=(-o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "Dir::Cache::archives=$work/archives")
  quietly "${apt[@]}" update --error-on=any
  quietly "${apt[@]}" install --download-only --no-install-recommends "${names[@]}"
  for file in "$work"/archives/*.deb; do
    name=$(dpkg-deb --field "$file" Package).deb
    dpkg-deb --field "$file"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$name" "$(stat -c %s "$file")" "$(sha256sum <"$file" | head -c 64)"
    mv "$file" "$work/packed/$name"
  done >"$work/packed/Packages"
}

# Each package has a folder with what it needs, so that a worker need not install a control plane's.
collect_rpms() {
  local name
  for name in "${names[@]}"; do
    quietly dnf --assumeyes --setopt=install_weak_deps=False "--setopt=cachedir=$work/cache" install --downloadonly \
      "--downloaddir=$work/packed/$name" "$name"
  done
}

if ((${#names[@]})); then
  if command -v apt-get >/dev/null; then collect_debs; else collect_rpms; fi
fi
distribution
tar --create --directory "$work/packed" . | base64
