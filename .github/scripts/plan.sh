#!/bin/bash
# plan.sh BASE HEAD: prints the plan of each stack file that differs between two commits. Fails if one is refused.
set -euo pipefail

# GitHub takes 65,536 characters in a comment.
room=60000 status=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/old" "$scratch/new"

# side FOLDER COMMIT NAME: the path of that commit's file. It comes from Git, so a symbolic link is never followed.
side() {
  if git cat-file blob "$2:$3" >"$scratch/$1/$3" 2>/dev/null; then echo "$scratch/$1/$3"; else echo /dev/null; fi
}

git diff --name-only --no-renames -z "$1" "$2" -- ':(glob)Pulumi.*.yaml' >"$scratch/names"
while IFS= read -rd '' name; do
  # Refusals are in the Markdown. In the log, a file's text could pass for a command to the runner.
  plan=$(kubehatch plan --markdown --from "$(side old "$1" "$name")" --to "$(side new "$2" "$name")" 2>/dev/null) ||
    status=1
  [[ -n $plan ]] || plan='### A stack file could not be planned'
  ((${#plan} < room)) || plan="${plan%%$'\n'*} (no room for more)"
  room=$((room - ${#plan} - 2))
  ((room < -4000)) || printf '%s\n\n' "$plan"
done <"$scratch/names"
exit "$status"
