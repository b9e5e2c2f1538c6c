#!/bin/bash
# Runs one step under its deadline. Beside this file: values/ and lists/, its variables; files/, what it may install.
# Inputs: NODE, STEP, DEADLINE
set -Eeuo pipefail
cd "${0%/*}"
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
# kubeadm, ctr and kubectl spend a third of their short lives collecting garbage.
export GOGC=800
# A step outlives a workstation that dies: half an init or join is worse than a whole one.
trap '' PIPE HUP

source lib/base.sh
load_values .
if [[ ${1-} != timed ]]; then
  status=0
  timeout --kill-after=5 "$DEADLINE" bash "$0" timed </dev/null || status=$?
  ((status != 124 && status != 137)) || fail "not done after $DEADLINE s; it was: $(tail -qn1 progress 2>/dev/null)"
  exit "$status"
fi

trap 'fail "line $LINENO of ${BASH_SOURCE[0]##*/} failed: $BASH_COMMAND"' ERR
source lib/member.sh
source lib/pods.sh
# shellcheck source=/dev/null
source "./$STEP.sh"
