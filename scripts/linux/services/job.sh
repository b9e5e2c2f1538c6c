#!/bin/bash
# Runs one of the node's own jobs, for its timer or for a step: `job.sh NAME [ARGUMENT]...`
set -euo pipefail
export LC_ALL=C
# shellcheck source=scripts/linux/lib/base.sh
source "${0%/*}/base.sh"
load_values "$STATE"
load_values "$STATE/services"
# shellcheck source=scripts/linux/lib/pods.sh
source "$PROGRAMS/pods.sh"
STEP=$1
shift
[[ $(state phase) == joined ]] || exit 0
# shellcheck source=/dev/null
source "$PROGRAMS/$STEP.sh"
