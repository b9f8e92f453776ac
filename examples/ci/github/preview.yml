# A preview runs the pull request's code. So it has a read-only role, skips forks, and cannot comment.
name: preview

on: pull_request

permissions: {}

concurrency:
  group: preview-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  preview:
    # Dependabot's runs get none of the repository's secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
    runs-on: ${{ vars.RUNNER || 'ubuntu-latest' }} # It must reach each cluster's API.
    permissions:
      contents: read
      id-token: write
    env:
      ARM_USE_OIDC: ${{ vars.AZURE_READ_ONLY_CLIENT_ID != '' }}
      ARM_CLIENT_ID: ${{ vars.AZURE_READ_ONLY_CLIENT_ID }}
      ARM_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}
    outputs:
      saved: ${{ steps.save.outcome }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # The merge commit, and the base that it is compared with.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with: {python-version: "3.13", cache: pip}
      - run: pip install --requirement requirements.txt
      - run: stacks validate && stacks check
      - if: vars.READ_ONLY_ROLE_ARN != ''
        uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.READ_ONLY_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - id: plan
        run: stacks preview --changed-since HEAD^1 --format markdown --html plan.html > plan.md
        env:
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
      - id: save
        if: ${{ !cancelled() && steps.plan.outcome != 'skipped' }} # A failed or denied plan is posted too.
        uses: actions/upload-artifact@v4
        with:
          name: plan
          path: |
            plan.md
            plan.html

  comment:
    needs: preview
    if: ${{ !cancelled() && needs.preview.outputs.saved == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }} # Nothing of the pull request runs here.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with: {python-version: "3.13"}
      - run: pip install --requirement requirements.txt
      - uses: actions/download-artifact@v5
        with:
          name: plan
          path: ${{ runner.temp }}/plan
      - run: stacks comment "$RUNNER_TEMP/plan/plan.md"
        env:
          GITHUB_TOKEN: ${{ github.token }}
