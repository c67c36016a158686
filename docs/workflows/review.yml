# Reviews each pull request under one budget. Copy it to .github/workflows/, and see
# docs/pull-requests.md in review-budget's repository for the setup.
name: Review

on:
  pull_request:
    types: [opened, reopened, ready_for_review, review_requested, synchronize]
  issue_comment:
    types: [created]
  workflow_dispatch:
    inputs:
      number:
        description: The pull request's number
        required: true
      command:
        type: choice
        options: [review, resume, new-plan, recover]
      hold:
        description: For resume, the hold's id from the log of the run that was held
      answer:
        description: For resume, your answer if the reviewer asked a question
      commit:
        description: For a fork, the full hash of the head commit that you have read

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  # A job of its own, so that a stranger's comment never takes the place of a waiting review.
  commenter:
    if: >-
      github.event.issue.pull_request && github.event.comment.user.type == 'User' &&
      startsWith(github.event.comment.body, '/review-budget dismiss')
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - name: Require write access
        env:
          GH_TOKEN: ${{ github.token }}
          LOGIN: ${{ github.event.comment.user.login }}
        run: |
          # GitHub gives `write` for the role `maintain` too, and `read` for `triage`.
          access=$(gh api "repos/$GITHUB_REPOSITORY/collaborators/$LOGIN/permission" | jq -r .permission)
          [[ $access == admin || $access == write ]] || { echo "::error::Dismissing takes write access."; exit 1; }

  review:
    needs: commenter
    # Forks and Dependabot get no secrets on this event, so a maintainer starts their reviews.
    if: >-
      !cancelled() && (needs.commenter.result == 'success' || github.event_name == 'workflow_dispatch' ||
      (github.event.pull_request.head.repo.full_name == github.repository &&
      !github.event.pull_request.draft && github.actor != 'dependabot[bot]'))
    # A run is never cancelled for the next one, which waits. Add `queue: max` to let several wait.
    concurrency:
      group: review-${{ inputs.number || github.event.pull_request.number || github.event.issue.number }}
      cancel-in-progress: false
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: read
      statuses: write
    env:
      NUMBER: ${{ inputs.number || github.event.pull_request.number || github.event.issue.number }}
      # A push is only checked, so that a few small ones do not use up the reviews.
      COMMAND: >-
        ${{ inputs.command || (github.event_name == 'issue_comment' && 'dismiss') ||
        (github.event.action == 'synchronize' && 'check') || 'review' }}

    steps:
      - name: Find the pull request
        id: pull
        env:
          GH_TOKEN: ${{ github.token }}
          COMMIT: ${{ inputs.commit }}
        run: |
          [[ $NUMBER =~ ^[1-9][0-9]*$ ]] || { echo "::error::Give the pull request's number."; exit 1; }
          pull=$(gh api "repos/$GITHUB_REPOSITORY/pulls/$NUMBER")
          head=$(jq -r .head.sha <<<"$pull")
          base=$(jq -r .base.ref <<<"$pull")
          source=$(jq -r .head.repo.full_name <<<"$pull")
          # A dismissal starts no agent, and passes only a change that was reviewed.
          if [[ $source != "$GITHUB_REPOSITORY" && $COMMIT != "$head" && $COMMAND != dismiss ]]; then
            echo "::error::This is a fork's change. Read its head commit, then give that commit's hash."
            exit 1
          fi
          echo "head=$head" >>"$GITHUB_OUTPUT"
          # An approval against one base says nothing about another, so the base is in the name.
          plan=pr-$NUMBER-$(git hash-object --stdin <<<"$base" | cut -c 1-7)
          cat >>"$GITHUB_ENV" <<END
          HEAD_COMMIT=$head
          BASE=$base
          PLAN=$plan
          STATE_REF=refs/review-budget-state/$plan
          RULINGS_REF=refs/review-budget-rulings/all
          REVIEW_BUDGET_STATE_DIR=$RUNNER_TEMP/state
          CONFIG=$RUNNER_TEMP/review-budget.toml
          END

      - name: Install review-budget
        env:
          URL: ${{ vars.REVIEW_BUDGET_URL }}
          SHA256: ${{ vars.REVIEW_BUDGET_SHA256 }}
        run: |
          mkdir "$RUNNER_TEMP/bin"
          cd "$RUNNER_TEMP/bin"
          curl --fail --silent --show-error --location --retry 3 --output archive.tar.gz "$URL"
          sha256sum --check --strict <<<"$SHA256  archive.tar.gz"
          tar -xzf archive.tar.gz --strip-components=1
          echo "$PWD" >>"$GITHUB_PATH"

      # Before the checkout, so that no .npmrc of the pull request applies.
      - name: Install the reviewer
        run: npm install --global @anthropic-ai/claude-code@2.1.358

      - uses: actions/checkout@v7
        with:
          ref: ${{ steps.pull.outputs.head }}
          fetch-depth: 0
          persist-credentials: false

      - name: Restore the state
        id: restore
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git show "refs/remotes/origin/$BASE:.github/review-budget.toml" >"$CONFIG"
          gh auth setup-git
          git config user.name review-budget
          git config user.email review-budget@example.invalid
          # With the witnesses at hand, review-budget refuses a state that is missing or too old.
          git fetch --quiet origin "$STATE_REF*:$STATE_REF*" "refs/review-budget/$PLAN/*:refs/review-budget/$PLAN/*"
          mkdir -p "$REVIEW_BUDGET_STATE_DIR"
          if last=$(git rev-parse --quiet --verify "$STATE_REF"); then
            if [[ $(git log -1 --format=%s "$last") != Saved && $COMMAND != recover ]]; then
              echo "::error::An earlier run did not save what it spent. A maintainer can run the recover command."
              exit 1
            fi
            if git cat-file -e "$last:state.tar" 2>/dev/null; then
              git cat-file blob "$last:state.tar" | tar -x -C "$REVIEW_BUDGET_STATE_DIR"
            fi
            tree="$last^{tree}"
          else
            tree=$(git mktree </dev/null)
          fi
          # This mark stays if the runner is lost. Only one of two racing runs can push it.
          if [[ $COMMAND != check && $COMMAND != dismiss ]]; then
            git update-ref "$STATE_REF" "$(git commit-tree "$tree" ${last:+-p "$last"} -m Running)"
            git push --quiet origin "$STATE_REF"
          fi

      # Dismissals belong to the project, so all pull requests share one ref.
      - name: Restore the rulings
        id: rulings
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git fetch --quiet origin "$RULINGS_REF*:$RULINGS_REF*"
          mkdir -p "$RUNNER_TEMP/rulings"
          if git rev-parse --quiet --verify "$RULINGS_REF" >/dev/null; then
            git archive "$RULINGS_REF" | tar -x -C "$RUNNER_TEMP/rulings"
          fi
          cp -R "$RUNNER_TEMP/rulings" "$REVIEW_BUDGET_STATE_DIR/"

      - name: Dismiss
        id: dismiss
        if: env.COMMAND == 'dismiss'
        env:
          COMMENT: ${{ github.event.comment.body }}
        run: |
          dismiss() { review-budget --config "$CONFIG" dismiss --plan "$PLAN" "$@"; }
          # Only the first line counts, since a reply by mail quotes what it answers.
          read -r _ verb names rest <<<"${COMMENT//$'\r'/}"
          if [[ $verb == dismiss && $names == --undo && $rest ]]; then
            IFS=', ' read -r -a ids <<<"$rest"
            dismiss --undo -- "${ids[@]}"
          elif [[ $verb == dismiss && $names != *, && $rest ]]; then
            IFS=, read -r -a ids <<<"$names"
            dismiss "--reason=$rest" -- "${ids[@]}"
          else
            echo "::error::Write '/review-budget dismiss F-1,F-2 the reason' or '/review-budget dismiss --undo F-1'."
            exit 1
          fi

      - name: Review
        if: env.COMMAND != 'check' && env.COMMAND != 'dismiss'
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          HOLD: ${{ inputs.hold }}
          ANSWER: ${{ inputs.answer }}
        run: |
          budget() { review-budget --config "$CONFIG" "$@" --plan "$PLAN"; }
          review() { budget run --review-only --base "refs/remotes/origin/$BASE" "$@"; }
          case $COMMAND in
            review) review ;;
            new-plan) review --new-plan ;;
            resume) budget resume --confirm --hold "$HOLD" ${ANSWER:+"--answer=$ANSWER"} ;;
            recover) budget recover --confirm || true; review ;;
          esac || (($? > 2)) # The higher exit codes are outcomes, which the check reports.

      - name: Save the state
        if: always() && steps.restore.outcome == 'success' && env.COMMAND != 'check' && env.COMMAND != 'dismiss'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # Whoever can read the repository can read this, so prompts and raw output stay out.
          state=$(tar -c -C "$REVIEW_BUDGET_STATE_DIR" --exclude=./attempts --exclude=./work --exclude=./rulings . | git hash-object -w --stdin)
          snapshots=$(git for-each-ref --format='%(objecttype) %(objectname) %(refname)' "refs/review-budget/$PLAN/" | sed -n 's/^tree //p')
          tree=$({
            printf '100644 blob %s\tstate.tar\n' "$state"
            awk 'NF && !seen[$1]++ { printf "040000 tree %s\t%s\n", $1, $1 }' <<<"$snapshots"
          } | git mktree)
          commit=$(git commit-tree "$tree" -p "$STATE_REF" -m Saved)
          # A witness speaks by its name. It points at this commit, which holds its snapshot.
          mapfile -t witnesses < <(awk -v commit="$commit" 'NF { print commit ":" $2 }' <<<"$snapshots")
          git push --quiet --atomic origin "$commit:$STATE_REF" "${witnesses[@]}"

      # A review adds rulings too, when it finds an earlier plan's finding fixed.
      - name: Save the rulings
        if: always() && steps.rulings.outcome == 'success' && env.COMMAND != 'check'
        env:
          GH_TOKEN: ${{ github.token }}
          LOGIN: ${{ github.event.comment.user.login }}
        run: |
          export GIT_INDEX_FILE=$RUNNER_TEMP/rulings.index
          # Puts this run's lines after the ref's, which another pull request may have added to.
          append() {
            local name=$1 last blob commit
            git fetch --quiet origin "+$RULINGS_REF*:$RULINGS_REF*" || return
            last=$(git for-each-ref --format='%(objectname)' "$RULINGS_REF")
            git read-tree "${last:---empty}" &&
              blob=$({
                if git cat-file -e ":$name" 2>/dev/null; then git cat-file blob ":$name" | awk 1 || exit; fi
                cat "$RUNNER_TEMP/added"
              } | git hash-object -w --stdin) &&
              git update-index --add --cacheinfo "100644,$blob,$name" &&
              commit=$(git commit-tree "$(git write-tree)" ${last:+-p "$last"} -m "Rulings of $PLAN${LOGIN:+ by $LOGIN}") &&
              git push --quiet origin "$commit:$RULINGS_REF"
          }
          shopt -s nullglob
          for file in "$REVIEW_BUDGET_STATE_DIR"/rulings/*.jsonl; do
            restored=$RUNNER_TEMP/rulings/${file##*/}
            touch "$restored"
            tail -c "+$(($(wc -c <"$restored") + 1))" "$file" >"$RUNNER_TEMP/added"
            [[ -s $RUNNER_TEMP/added ]] || continue
            for try in 1 2 3 4 5; do
              append "${file##*/}" && continue 2
              sleep "$((try / 2)).$RANDOM"
            done
            echo "::error::The rulings could not be pushed, so they do not count. Try again."
            exit 1
          done

      - name: Publish the findings
        run: |
          if review-budget --config "$CONFIG" findings --plan "$PLAN" --format markdown >>"$GITHUB_STEP_SUMMARY"; then
            review-budget --config "$CONFIG" findings --plan "$PLAN" --format github
          fi

      # A commit status is the required check, because a skipped job would count as passed.
      # A mistyped comment leaves it as it was.
      - name: Set the check
        if: always() && steps.pull.outcome == 'success' && steps.dismiss.outcome != 'failure'
        env:
          GH_TOKEN: ${{ github.token }}
          JOB_STATUS: ${{ job.status }}
        run: |
          state=failure status=ERROR
          if [[ $JOB_STATUS == success ]]; then
            outcome=$(review-budget --config "$CONFIG" --json status --check --plan "$PLAN") && state=success
            status=$(jq -r '.code // if .passes and any(.gates[]; .overruled) then "OVERRULED" else .status end' <<<"$outcome")
          fi
          gh api --silent "repos/$GITHUB_REPOSITORY/statuses/$HEAD_COMMIT" \
            -f "context=review-budget/$BASE" -f "state=$state" -f "description=$status" \
            -f "target_url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
