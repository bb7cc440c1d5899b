title: A reminder that will not stop
task: |
  The model wrote a checklist and began a long step. Five rounds later it was reminded of the
  list, which was still right, so it carried on. From then on, every request brought one more copy
  of the reminder.

  It should come once every five rounds. Find out why it does not, and repair it.
hints:
  - >-
    Which number decides that a reminder is due, and which lines change it?
  - >-
    The comment on Agent.stale_rounds names two things that start the count again. Does
    the code do both?
  - >-
    Reset the count in todo_reminder when a reminder goes out. That round is the first
    of the next five, so 0 is off by one.
starter:
  - old: |2-
          agent.stale_rounds = 1  # this round counts
          advice =
    new: '    advice ='
fails: test_a_reminder_comes_after_the_results_and_changes_nothing_earlier
why: |
  Only `todo_write` reset the count, so a model with nothing to update stayed past the threshold
  for good. Reminders are never taken out of the history, so each extra copy is paid for in every
  later request.
