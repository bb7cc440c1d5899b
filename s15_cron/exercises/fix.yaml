title: Monday morning's bill
task: |
  You have an hourly schedule that checks the build, and your laptop was shut all weekend. On
  Monday you start the agent, and it checks the build. Then it checks it again, and again, some
  sixty times, and you pay for each.

  While the agent stays up, the schedule runs once an hour, as it should.
hints:
  - >-
    Look at `.agent/cron.json` after the first of those runs. Is `next_run` in the future?
  - >-
    `next_slot` gives the first slot after the time that it is handed. Which time does
    `advance` hand it?
  - >-
    Count from `now`, not from the slot that has just been run.
starter:
  - old: next_slot(job.cron, now)
    new: next_slot(job.cron, job.next_run)
fails: test_missed_slots_become_one_run
why: |
  Counting from the old `next_run` moves on by one slot, so after a gap the new time is still in
  the past and the schedule is due again. While the agent is up, both ways give the same slot,
  which hides the bug. Counting from now makes all the missed slots one run.
