# Fails when it finds drift. To repair it unattended, run `stacks reconcile` with the deploy role.
name: drift

on:
  schedule:
    - cron: "17 */4 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  drift:
    runs-on: ${{ vars.RUNNER || 'ubuntu-latest' }} # It must reach each cluster's API.
    permissions:
      contents: read
      id-token: write
    env:
      ARM_USE_OIDC: ${{ vars.AZURE_READ_ONLY_CLIENT_ID != '' }}
      ARM_CLIENT_ID: ${{ vars.AZURE_READ_ONLY_CLIENT_ID }}
      ARM_TENANT_ID: ${{ vars.AZURE_TENANT_ID }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.13", cache: pip}
      - run: pip install --requirement requirements.txt
      - if: vars.READ_ONLY_ROLE_ARN != ''
        uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.READ_ONLY_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - run: stacks drift
        env:
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
