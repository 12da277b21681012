# Sheriff's settings. Restart it after a change; `sheriff doctor` checks this file.
# Anything left out has its default. docs/configuration.md lists every key.

# Show on the dashboard what Sheriff would write, and write nothing. A repository can have its own.
dry_run: false

# Sheriff ignores a repository that is neither listed here nor was named at /setup.
repositories:
#  acme/lab:
#    allow_override: true            # its .github/sheriff.yaml is laid over this entry
#    upstreams: [pytorch/pytorch]    # whose pull requests may be picked
#    cherry_pick:
#      targets: ["release/*"]
#    sync:
#      release/2.7:
#        schedule: "0 6 * * 1-5"     # cron, in UTC; the first run only publishes its plan
#        milestones: [2.7.1]
#    gate:
#      enabled: true                 # makes the check run `Sheriff` safe to require
#    audit:
#      automatic: true               # for trusted pull requests that touch tests
#    trunk:
#      action: comment               # or revert: what a proven culprit gets
#      on_call: [acme/ci]
#    reverts:
#      accounts: ["pytorch-auto-revert[bot]"]

# Where tests may run. The first whose `jobs` match the failed CI job is used.
# Without any, Sheriff works from logs alone.
runners:
#  - name: h100                      # your own runners in GitHub Actions
#    backend: actions
#    jobs: ["*cuda*"]
#    device: cuda
#    labels: [self-hosted, h100]
#  - name: cpu                       # this machine, in a bubblewrap sandbox
#    device: cpu
#    python: /opt/venvs/lab/bin/python

# Failures that are particular to your project: see docs/logs.md.
rules:

# A language model, for !fix and for failures that no rule explains: see docs/fixes.md.
# With one, excerpts of logs and code leave this host.
model:
#  url: http://127.0.0.1:8080/v1
#  name: my-model

# The dashboard is closed unless it is public, or SHERIFF_DASHBOARD_PASSWORD is set.
dashboard:
  public: false

# How long finished jobs and unused clones are kept.
history_days: 14
