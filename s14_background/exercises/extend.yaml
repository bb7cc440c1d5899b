title: Jobs that a resume has lost
task: |
  Jobs are not in the transcript. After `--continue`, the model still has a placeholder that says
  "Its end will wake you", and waits for news that will never come. Tell it. The tests require
  that:

  - On resume, each job that has a placeholder in the history but no notification gets one now. It
    is a `<task_notification>` block with the job's id, the path of its output, and the word
    "lost".
  - A job whose end was reported gets nothing.
  - A second resume does not report the same job again.
  - Nothing earlier in the history changes.
hints:
  - >-
    The new process has no `Job` objects. What does the history itself say about which
    jobs began and which ended?
  - >-
    `resume_claims` shows how to search the history as text, and where to plug in. A placeholder
    holds the id and the path, and a notification holds `bg_... has ended`.
  - >-
    Append a user message for each id that began and did not end. If your notice also
    says `bg_... has ended`, the next resume takes it for a notification, and you need
    no other record.
solution:
  - old: def stop_jobs(
    new: |-
      def report_lost_jobs(lead: Agent) -> None:
          """A placeholder promises news, but the process that would have sent it is gone."""
          history = "\n".join(plain(block) for entry in lead.messages for block in entry["content"])
          started = re.findall(r"background as (bg_\w+)\. Its output so far is in (.+)", history)
          for job_id, log in dict(started).items():
              if f"{job_id} has ended" not in history:
                  lead.show(heading := f"{job_id} has ended with the last session. Its outcome is lost.")
                  body = f"Output: {log}\nIt may have finished, or still run. Check before you repeat it."
                  lead.add("user", f"<task_notification>\n{heading}\n{body}\n</task_notification>")


      def stop_jobs(
  - old: |2
              resume_claims(lead)
    new: |2
              resume_claims(lead)
              report_lost_jobs(lead)
why: |
  The history is the only record that survives, and it is enough: a placeholder with no
  notification is a lost job. The notice has the form of a real notification, so it is saved like
  one and is never repeated. It does not say that the command failed, since after a `kill -9` it
  may still be running.
