# Save as .gitlab-ci.yml, and add a pipeline schedule for the drift job.
stages: [plan, comment, apply]

default:
  image: python:3.13

.stacks:
  before_script:
    - pip install --requirement requirements.txt

# These jobs must reach each cluster's API. For a private one, add the `tags` of a runner in its network.
.signed-in:
  id_tokens:
    AWS_ID_TOKEN:
      aud: sts.amazonaws.com
    ARM_OIDC_TOKEN:
      aud: api://AzureADTokenExchange
  variables:
    ARM_USE_OIDC: "true"
    ARM_TENANT_ID: $AZURE_TENANT_ID
  before_script:
    - !reference [.stacks, before_script]
    - export AWS_WEB_IDENTITY_TOKEN_FILE="$(mktemp)"
    - printf %s "$AWS_ID_TOKEN" > "$AWS_WEB_IDENTITY_TOKEN_FILE"

# A preview runs the merge request's code. So it has a read-only role, skips forks, and cannot comment.
preview:
  extends: .signed-in
  stage: plan
  rules:
    - if: $CI_MERGE_REQUEST_IID && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  interruptible: true
  variables:
    AWS_ROLE_ARN: $READ_ONLY_ROLE_ARN
    ARM_CLIENT_ID: $AZURE_READ_ONLY_CLIENT_ID
    GIT_DEPTH: "0"
  before_script:
    # Plan what the merge would give. On the branch alone, what colleagues have added since would be deleted.
    - git fetch origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - git -c user.name=stacks -c user.email=stacks@localhost merge --no-edit FETCH_HEAD
    - !reference [.signed-in, before_script]
  script:
    - stacks validate && stacks check
    - stacks preview --changed-since FETCH_HEAD --format markdown --html plan.html > plan.md
  artifacts:
    when: always
    access: developer
    paths: [plan.md, plan.html]

comment:
  stage: comment
  needs: [preview]
  rules:
    - if: $CI_MERGE_REQUEST_IID && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: always # A failed or denied plan is posted too.
  environment:
    name: comment # Scope GITLAB_TOKEN to this environment, so that no other job has it.
    action: prepare
  variables:
    GIT_DEPTH: "0"
  script:
    # The target branch's requirements, from outside the checkout: none of the merge request's code runs.
    - git show "$CI_MERGE_REQUEST_DIFF_BASE_SHA:requirements.txt" > /tmp/requirements.txt
    - cd /tmp && pip install --requirement requirements.txt
    - stacks comment "$CI_PROJECT_DIR/plan.md"

# The whole life of a cluster, in the sandbox. It has no credentials, so forks may run it.
rehearsal:
  extends: .stacks
  stage: plan
  rules:
    - if: $CI_MERGE_REQUEST_IID
  interruptible: true
  script:
    - stacks up --file rehearsal.yaml --yes --wait
    - stacks status --file rehearsal.yaml
    - stacks drift --file rehearsal.yaml
    - stacks destroy --file rehearsal.yaml --yes

# Every cluster, so that one which an earlier run left behind catches up.
up:
  extends: .signed-in
  stage: apply
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment: production
  resource_group: up
  timeout: 4h # The ID token lasts as long.
  variables:
    AWS_ROLE_ARN: $DEPLOY_ROLE_ARN
    ARM_CLIENT_ID: $AZURE_DEPLOY_CLIENT_ID
  script:
    - ': "${UNSAVED_STATE_PASSPHRASE:?add this variable, which encrypts a state that cannot be saved}"'
    - |
      if [ "$PUSH_VALUES" = true ]; then
        # For `gitops.route: git`, on which the apps cannot sync before their values are pushed.
        stacks up || status=$?
        git add gitops/values
        if ! git diff --cached --quiet; then
          export GIT_{AUTHOR,COMMITTER}_NAME=stacks GIT_{AUTHOR,COMMITTER}_EMAIL=stacks@localhost
          git commit --message "Update values"
          git pull --rebase --autostash origin "$CI_DEFAULT_BRANCH"
          git push origin "HEAD:$CI_DEFAULT_BRANCH"
        fi
        exit "${status:-0}"
      fi
    - stacks up --wait
  after_script:
    # A state that tofu could not write to its backend is the only record of what it made.
    - |
      find .stacks/work -name errored.tfstate > unsaved.txt || true
      if [ -s unsaved.txt ]; then
        tar --create --gzip --files-from unsaved.txt |
          openssl enc -aes-256-cbc -pbkdf2 -pass env:UNSAVED_STATE_PASSPHRASE -out unsaved-state.enc
      fi
  allow_failure:
    exit_codes: 2 # A plan is waiting for approval.
  artifacts:
    when: always
    access: developer
    paths: [stacks.lock, gitops/values, unsaved-state.enc]

drift:
  extends: .signed-in
  stage: plan
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  variables:
    AWS_ROLE_ARN: $READ_ONLY_ROLE_ARN
    ARM_CLIENT_ID: $AZURE_READ_ONLY_CLIENT_ID
  script:
    - stacks drift
