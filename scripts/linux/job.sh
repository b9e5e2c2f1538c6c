# shellcheck shell=bash
# Runs one of the node's timed jobs now.
# Lists: JOB (its name and arguments)

"$PROGRAMS/job.sh" "${JOB[@]}" || exit 1
