title: Schedules that expire
task: |
  "Check the deploy every five minutes" is useful for an afternoon, and costs money for ever. Give
  `schedule_cron` an optional input, `hours`, after which the schedule ends. The tests require
  that:

  - With `hours`, the stored schedule has `expires`: the time that many hours from now, in the
    same form as `next_run`. Without it, `expires` is null or missing.
  - `hours` must be above 0. A schedule that would expire before its first run is refused, and
    nothing is stored.
  - A schedule that falls due after it has expired is removed and not run, even if the slot that
    it missed was before then. A line on stderr holds its id and the word "expired".
  - One that has not expired runs as before, as does an entry with no `expires`.
hints:
  - >-
    Which function already decides, under the lock, what happens to a schedule that is
    due?
  - >-
    Give `CronJob` a field with a default, so that old files still load. Check it in `advance`,
    before the prompt is taken.
  - >-
    Add the hours in UTC, as Python adds to a local time by the wall clock. Compare the
    result with the first slot before you open the file.
solution:
  - old: |
      from datetime import datetime
    new: |
      from datetime import UTC, datetime, timedelta
  - old: |2
          next_run: AwareDatetime
    new: |2
          next_run: AwareDatetime
          expires: AwareDatetime | None = None
  - old: |2
              try:
                  job.next_run = next_slot(job.cron, now)
    new: |2
              if job.expires and job.expires < now:
                  show(f"{job.id} has expired: {one_line(job.prompt)}")
                  jobs.remove(job)
                  continue
              try:
                  job.next_run = next_slot(job.cron, now)
  - old: |
      def schedule_cron(agent: Agent, cron: str, prompt: Words, recurring: bool = True) -> str:
    new: |
      def schedule_cron(
          agent: Agent,
          cron: str,
          prompt: Words,
          recurring: bool = True,
          hours: Annotated[float, Field(gt=0, le=100_000)] | None = None,
      ) -> str:
  - old: |
      or six with seconds first."""
    new: |
      or six with seconds first.
          With `hours`, the schedule ends after that long."""
  - old: |2
          with scheduler.editing() as jobs:
    new: |2
          expires = scheduler.clock().astimezone(UTC) + timedelta(hours=hours) if hours else None
          if expires and expires < first:
              raise ToolError(f"It would expire before its first run, at {first}. Give it more hours.")
          with scheduler.editing() as jobs:
  - old: |2
              jobs.append(job)
    new: |2
              job.expires = expires.astimezone(first.tzinfo) if expires else None
              jobs.append(job)
why: |
  The check is in `advance`, so it runs under the same lock as the claim, and two agents cannot
  disagree. It compares with now and not with the slot, so a laptop that wakes a week late does
  not run a stale prompt. The sum is done in UTC, so that a change of the clocks does not add or
  drop an hour.
