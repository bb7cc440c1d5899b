title: Let the clock start a turn
task: |
  Start from s14. Add `schedule_cron(cron, prompt, recurring?)`, `list_crons()`,
  `cancel_cron(job_id)` and the flag `--serve`. The tests require that:

  - Schedules are kept in `.agent/cron.json` as `{"version": 1, "jobs": [...]}`. Each has an `id`
    that starts with `cron_`, `cron`, `prompt`, `recurring` (true by default) and `next_run`, in
    local time with that day's offset. `TZ` is honoured.
  - An expression has five fields, or six with seconds first. A bad or impossible one is refused,
    and nothing is written.
  - Scheduling asks permission. Listing and cancelling do not, but `plan` mode cancels nothing. An
    unknown id is an error.
  - A due prompt arrives as `[Scheduled] PROMPT`: between rounds if the lead is busy, and without
    harm to a half-typed line if it is idle. A run with one task does not wait for future slots.
  - Missed slots become one run, and a schedule that is not recurring is then removed.
  - A damaged file is named in a warning and never overwritten. One bad expression is named by its
    id, and the others run.
  - `--serve` stays up, survives a failed run, prints each answer, and exits 0 on SIGTERM.

  The lesson also runs a slot once between two agents, and once on a night when the clocks change.
  Its tests for those look inside the file, so this check leaves them out.
hints:
  - >-
    "Does the expression match this minute?" fires twice if you look twice, and never
    if the machine was asleep. What could you store, so that the question has a lasting
    answer?
  - >-
    Store `next_run`, from `next(CronSim(cron, now))`. Let a thread only notice what is
    due. The lead's thread takes the lock, reads the file afresh, moves `next_run` on
    and queues the prompt.
  - >-
    Empty the queue at the end of `deliver_news`, and make the wait in `read_prompts`
    ask the scheduler too. For daylight saving, the clock needs a `ZoneInfo`: a bare offset
    is not enough.
fails: test_one_bad_entry_does_not_stop_the_others
why: |
  A stored `next_run` turns a moment into a fact that stays true until someone acts on it, under a
  lock. The scheduler's thread never calls the model. A due prompt is one more kind of news, so
  the loop does not change.
