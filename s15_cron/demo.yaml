files:
  .claude/settings.json: '{"permissions": {"allow": ["schedule_cron"]}}'
  deploy.log: "deploy 41: healthy\n"
runs:
  - task: Check deploy.log every three seconds until the deploy is healthy.
    turns:
      - calls: [{schedule_cron: {cron: "0 0 30 2 *", prompt: Check deploy.log.}}]
      - expect: not a usable schedule
        expect_error: true
        note: February 30 never comes, so nothing was stored.
        calls: [{schedule_cron: {cron: "*/3 * * * * *", prompt: Check deploy.log.}}]
      - expect: Scheduled cron_
        say: I will check every three seconds while an agent is running here.
  - args: [--serve]
    stop_when_played: true
    turns:
      - expect: "[Scheduled] Check deploy.log."
        note: A new process, and nobody typed anything. The clock started this turn.
        calls:
          - read_file: {path: deploy.log}
          - list_crons: {}
      - expect: healthy
        capture: {job: "(cron_\\w+)"}
        calls: [{cancel_cron: {job_id: "{{job}}"}}]
      - expect: Cancelled
        say: Deploy 41 is healthy, so I cancelled the check.
check: "! grep -q cron_ .agent/cron.json"
