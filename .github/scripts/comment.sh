#!/bin/bash
# comment.sh NUMBER FILE: makes FILE the pull request's one plan comment.
# Inputs: GH_TOKEN, GITHUB_REPOSITORY
set -euo pipefail

mark='<!-- kubehatch plan -->'
ours=".[] | select(.user.login == \"github-actions[bot]\" and (.body | startswith(\"$mark\"))) | .id"
issues=repos/$GITHUB_REPOSITORY/issues
id=$(gh api --paginate "$issues/$1/comments" --jq "$ours" | sed -n 1p)

body() {
  echo "$mark"
  if [[ -s $1 ]]; then cat "$1"; else echo 'No stack file changes.'; fi
}

if [[ -n $id ]]; then
  body "$2" | gh api --silent --method PATCH "$issues/comments/$id" --field body=@-
elif [[ -s $2 ]]; then
  body "$2" | gh api --silent --method POST "$issues/$1/comments" --field body=@-
fi
