title: Let the clock start a turn
task: |
  Start from s14's `code.py`. Add `schedule_cron(cron, prompt, recurring?)`, `list_crons()`,
  `cancel_cron(job_id)` and the flag `--serve`. The tests require that:

  - Schedules are kept in `.agent/cron.json` as `{"version": 1, "jobs": [...]}`. Each has an `id`
    that starts with `cron_`, `cron`, `prompt`, `recurring` (true if it is left out) and `next_run`.
    That is written in local time with that day's offset, as in `2027-07-01T09:00:00+02:00`, and
    `TZ` is honoured. One that ends in `Z` can be read too.
  - The results of `schedule_cron` and `list_crons` hold the id. Cancelling removes the entry, and
    leaves the file. An unknown id is an error.
  - An expression has five fields, or six with seconds first. A bad or impossible one, such as
    `@daily` or `0 0 30 2 *`, is an error, and no file is written.
  - Scheduling asks permission, in `acceptEdits` mode too. Listing and cancelling do not, but `plan`
    mode cancels nothing.
  - A due prompt arrives as exactly `[Scheduled] PROMPT`: after a round's results if the lead is
    busy, and without harm to a half-typed line if it is idle. A change to the file is noticed while
    the agent is up.
  - A run with one task, even with `--continue`, leaves the schedules that it finds as they are, due
    or not. They wait for a conversation or for `--serve`.
  - Missed slots become one run, and a schedule that is not recurring is then removed.
  - A damaged file is named in a warning on stderr, and is never overwritten: `schedule_cron` gives
    an error. One bad expression is named there by its id, and the others run.
  - `--serve` needs no task. It stays up, survives a failed run, prints each answer on stdout, and
    exits 0 on SIGTERM.

  `code.py` also runs a slot once between two agents, and once on a night when the clocks change.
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
    Add a function that empties the queue to `standard_news`, and make the wait in `read_prompts`
    ask the scheduler too. For daylight saving, the clock needs a named zone, which `tzlocal`
    gives: a bare offset is not enough.
fails: test_one_bad_entry_does_not_stop_the_others
why: |
  A stored `next_run` turns a moment into a fact that stays true until someone acts on it, under a
  lock. The scheduler's thread never calls the model. A due prompt is one more kind of news, so
  the loop does not change.
