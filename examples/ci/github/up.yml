# Exits with 2 while a plan waits. Approve it in stacks.yaml, or run this workflow with its id.
name: up

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      approve:
        description: Plan ids to apply, separated by spaces

permissions: {}

concurrency:
  group: up
  cancel-in-progress: false # A runner kills a cancelled job before tofu can save its state.
  queue: max # Otherwise a push cancels an approval that is waiting its turn.

jobs:
  up:
    runs-on: ${{ vars.RUNNER || 'ubuntu-latest' }} # It must reach each cluster's API.
    environment: production # Limit it to main. The deploy role trusts nothing else.
    permissions:
      contents: read
      id-token: write
    env:
      ARM_USE_OIDC: ${{ vars.AZURE_DEPLOY_CLIENT_ID != '' }}
      ARM_CLIENT_ID: ${{ vars.AZURE_DEPLOY_CLIENT_ID }}
      ARM_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main # Its tip, so that a run which waited applies nothing older than the one before it.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with: {python-version: "3.13"}
      - run: pip install --requirement requirements.txt
      - if: vars.DEPLOY_ROLE_ARN != ''
        uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.DEPLOY_ROLE_ARN }}
          role-duration-seconds: 14400 # It must outlast the run. Let the role's own maximum allow it.
          aws-region: ${{ vars.AWS_REGION }}
      # Every cluster, so that one which an earlier run left behind catches up.
      - id: up
        run: |
          : "${UNSAVED_STATE_PASSPHRASE:?add this secret, which encrypts a state that cannot be saved}"
          read -ra ids <<< "$APPROVE"
          flags=("${ids[@]/#/--approve=}")
          # On the git route the apps cannot sync before the next job has pushed their values.
          [ "$PUSH_VALUES" = true ] || flags+=(--wait)
          stacks up "${flags[@]}"
        env:
          APPROVE: ${{ inputs.approve }}
          PUSH_VALUES: ${{ vars.PUSH_VALUES }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          UNSAVED_STATE_PASSPHRASE: ${{ secrets.UNSAVED_STATE_PASSPHRASE }}
      # A state that tofu could not write to its backend is the only record of what it made.
      - id: keep
        if: ${{ !success() }}
        run: |
          find .stacks/work -name errored.tfstate > unsaved.txt || true
          if [ -s unsaved.txt ]; then
            tar --create --gzip --files-from unsaved.txt |
              openssl enc -aes-256-cbc -pbkdf2 -pass env:UNSAVED_STATE_PASSPHRASE -out unsaved-state.enc
          fi
        env:
          UNSAVED_STATE_PASSPHRASE: ${{ secrets.UNSAVED_STATE_PASSPHRASE }}
      - if: ${{ !success() }}
        uses: actions/upload-artifact@v4
        with:
          name: unsaved-state
          if-no-files-found: ignore
          path: unsaved-state.enc
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: to-commit
          if-no-files-found: ignore
          path: |
            stacks.lock
            gitops/values

  # For `gitops.route: git`. It takes the files from the job above, and so needs no cloud credentials.
  values:
    needs: up
    if: ${{ !cancelled() && vars.PUSH_VALUES == 'true' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with: {ref: main}
      - uses: actions/download-artifact@v5
        with:
          name: to-commit
          path: ${{ runner.temp }}/to-commit
      - id: push
        run: |
          mkdir -p gitops
          cp -r "$RUNNER_TEMP/to-commit/gitops/values" gitops
          git add gitops/values
          git diff --cached --quiet && exit
          git -c user.name=stacks -c user.email=stacks@users.noreply.github.com commit --message "Update values"
          git push
