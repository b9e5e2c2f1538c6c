# shellcheck shell=bash
# What every script needs, whether it is a step or a service on the node.

STATE=/etc/kubehatch
# shellcheck disable=SC2034
PKI=/etc/kubernetes/pki PROGRAMS=/usr/local/lib/kubehatch

# load_values FOLDER: each file in values/ becomes a variable, and each in lists/ an array. None is exported.
load_values() {
  local file
  for file in "$1"/values/*; do [[ ! -f $file ]] || IFS= read -rd '' "${file##*/}" <"$file" || true; done
  for file in "$1"/lists/*; do [[ ! -f $file ]] || mapfile -d '' "${file##*/}" <"$file"; done
}

say() {
  echo "$*" 2>/dev/null >>progress || true
  echo "$*" 2>/dev/null || true
}

fail() {
  echo "$NODE: ${STEP-${0##*/}}: $*" >&2 || true
  trap - ERR
  exit 1
}

# poll SECONDS COMMAND...: true once the command succeeds, false at the deadline.
poll() {
  local end=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < end)) || return 1
    sleep 0.2
  done
}

# lock [--shared]: one change at a time on a host. A step that a killed run left behind ends before the next begins.
lock() {
  exec 9>/run/kubehatch.lock
  await_lock "$@" 9
}

await_lock() { flock --nonblock "$@" || { say "waiting for an earlier step to end" >&2 && flock "$@"; }; }

# Writes standard input to a file such that a power cut leaves the old content or the new.
record() {
  [[ -d ${1%/*} ]] || mkdir -p "${1%/*}"
  cat >"$1.new"
  sync "$1.new"
  mv "$1.new" "$1"
}

# put SOURCE TARGET [MODE]: true if that changed the target.
put() {
  [[ ! -e $2 ]] || ! cmp -s "$1" "$2" || return 1
  install -Dm "${3-600}" "$1" "$2.new" && mv "$2.new" "$2" || fail "cannot write $2"
}

# put_files PATH: installs the step's files at or below PATH. True if any changed.
put_files() {
  local file changed=1
  [[ -e files$1 ]] || return 1
  while IFS= read -rd '' file; do
    ! put "$file" "${file#files}" || changed=0
  done < <(find "files$1" -type f -print0)
  return "$changed"
}

# mirror_files FOLDER: as put_files, and what the step did not bring is removed.
mirror_files() {
  mkdir -p "files$1" "$1"
  ! diff -r "files$1" "$1" >/dev/null || return 1
  find "$1" -mindepth 1 -delete
  put_files "$1" || true
}

# The last lines that a unit logged.
unit_log() { journalctl --no-pager --quiet --output=cat --lines="${2-15}" --unit="$1" | cut -c-300; }

state() { [[ ! -f $STATE/$1 ]] || printf '%s\n' "$(<"$STATE/$1")"; }
