name: agent-kernel review
description: Has a model review a pull request, posts its findings, and fails the job on a grave one.
branding:
  icon: eye
  color: blue

inputs:
  anthropic-api-key:
    description: The model's key. For another provider, set its variables in the step's env instead.
  github-token:
    description: The token that posts the review. It needs to write to pull requests.
    default: ${{ github.token }}
  fail-on:
    description: Fail on a finding this grave (high, med or low). By default, the config file decides.
  model:
    description: A model's id, or an alias such as sonnet.
  max-budget-usd:
    description: The most to spend, in dollars.
  working-directory:
    description: The project's folder in the checkout.
    default: .
  args:
    description: More arguments for `agent-kernel review`, one on each line.
  comment:
    description: Whether to post the findings on the pull request.
    default: "true"
  upload-sarif:
    description: Whether to upload a complete review to code scanning.
    default: "true"

outputs:
  exit-code:
    description: The review's exit code.
    value: ${{ steps.review.outputs.exit-code }}
  sarif-file:
    description: The path of the report, which is written for an incomplete review too.
    value: ${{ steps.review.outputs.sarif-file }}

runs:
  using: composite
  steps:
    # In the action's own folder, where nothing of the pull request's can take part.
    - name: Build
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        npm ci --ignore-scripts --include=dev --no-audit --no-fund
        node scripts/build.mjs

    - name: Review
      id: review
      shell: bash
      env:
        INPUT_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_BUDGET: ${{ inputs.max-budget-usd }}
        INPUT_FOLDER: ${{ inputs.working-directory }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_COMMENT: ${{ inputs.comment }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        BASE_SHA: ${{ github.event.pull_request.base.sha }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
      run: |
        args=(--format sarif "--cwd=$INPUT_FOLDER")
        if [[ -n $BASE_SHA ]]; then
          # A checkout of the base branch has no change in it, and would pass.
          if ! git -C "$INPUT_FOLDER" merge-base --is-ancestor "$HEAD_SHA" HEAD; then
            echo "::error::The checkout lacks the pull request's commits. Check them out with fetch-depth: 0."
            echo "exit-code=2" >> "$GITHUB_OUTPUT"
            exit 0
          fi
          args+=("--diff=$BASE_SHA")
          if [[ $INPUT_COMMENT == true ]]; then args+=(--github); fi
        fi
        if [[ -n $INPUT_API_KEY ]]; then export ANTHROPIC_API_KEY="$INPUT_API_KEY"; fi
        if [[ -n $INPUT_FAIL_ON ]]; then args+=("--fail-on=$INPUT_FAIL_ON"); fi
        if [[ -n $INPUT_MODEL ]]; then args+=("--model=$INPUT_MODEL"); fi
        if [[ -n $INPUT_BUDGET ]]; then args+=("--max-budget-usd=$INPUT_BUDGET"); fi
        while read -r argument; do
          if [[ -n $argument ]]; then args+=("$argument"); fi
        done <<< "$INPUT_ARGS"

        sarif="$(mktemp -d "$RUNNER_TEMP/review.XXXXXX")/review.sarif"
        code=0
        node "$GITHUB_ACTION_PATH/dist/cli.js" review "${args[@]}" > "$sarif" || code=$?

        # Code scanning closes every alert that an upload lacks. The file is checked too, as a crash also exits with 1.
        complete=false
        if [[ $code == [014] ]] && grep -q '"executionSuccessful": true' "$sarif"; then complete=true; fi
        printf '%s\n' "exit-code=$code" "sarif-file=$sarif" "complete=$complete" >> "$GITHUB_OUTPUT"

    - name: Upload SARIF
      if: inputs.upload-sarif == 'true' && steps.review.outputs.complete == 'true'
      # A repository without code scanning refuses the upload, which says nothing about the code.
      continue-on-error: true
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.review.outputs.sarif-file }}
        category: agent-kernel:${{ inputs.working-directory }}

    - name: Exit with the review's code
      shell: bash
      env:
        EXIT_CODE: ${{ steps.review.outputs.exit-code }}
      run: exit "$EXIT_CODE"
