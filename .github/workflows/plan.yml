# Shows what a pull request does to each cluster, in one comment. It needs no hypervisor, state or secret.
name: Plan

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      # HEAD is the pull request merged into its base, and HEAD^ is that base.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
      - run: pip install --quiet .
      - name: Plan each stack file that changed
        run: .github/scripts/plan.sh HEAD^ HEAD >"$RUNNER_TEMP/plan.md"
      - name: Add the plan to the run's summary
        if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/plan.md" >>"$GITHUB_STEP_SUMMARY"
      # A fork's run may not comment, so there the summary is all.
      - name: Post the comment, or update it
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: .github/scripts/comment.sh "$NUMBER" "$RUNNER_TEMP/plan.md"
