title: Jobs that a resume has lost
task: |
  After `--continue`, a reminder lists the ids of the jobs that ended with the last process. It does
  not say that their outcome is unknown, or where their output is, and a summary may have dropped
  the placeholder that had the path. Give each a proper report. The tests require that:

  - On resume, each job that got a placeholder but no notification gets one now. It
    is a `<task_notification>` block with the job's id, the path of its output, and the word
    "lost".
  - A job whose end was reported gets nothing.
  - A second resume does not report the same job again.
  - Nothing earlier in the history changes.
hints:
  - >-
    The new process has no `Job` objects. How does `resume` know which ids to put in its
    reminder?
  - >-
    `_standing` adds what is true at the moment to each saved message, and `Record.update`
    keeps the latest value of each field. Save the logs' paths in the same way.
  - >-
    Give `Record` a field that maps a job's id to its log, and fill it in `_standing`. At
    the end of `resume`, add a user message for each entry.
solution:
  - old: |
      and would end with the process
    new: |
      and would end with the process
          logs: dict[str, str] = {}  # where the output of each unreported job is, by its id
  - old: |
      *agent.jobs]
    new: |
      *agent.jobs]
          facts["logs"] = {job.id: str(job.log) for job in agent.jobs.values()}
  - old: |
      {gone}.</reminder>")
    new: |
      {gone}.</reminder>")
          for job_id, log in saved.logs.items():
              lead.add("user", _lost_job(job_id, log))
  - old: def stop_jobs(
    new: |-
      def _lost_job(job_id: str, log: str) -> str:
          """The notification that a placeholder promised, for a job whose process is gone."""
          heading = f"The outcome of {job_id} is lost."
          advice = "It may have finished, or still run. Check before you repeat it."
          return f"<task_notification>\n{heading}\nOutput: {log}\n{advice}\n</task_notification>"


      def stop_jobs(
why: |
  Each saved message states which jobs are still unreported, so the last one tells a resume what
  was lost. The notice is saved in the same way, by a process that has no jobs, and so it is never
  repeated. It does not say that the command failed, since after a `kill -9` it may still be
  running.
