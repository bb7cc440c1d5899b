title: Two agents, one task
task: |
  With one agent, the board works. With several, two of them are now and then both told
  `Claimed task_7`, and both do the work. The task's file is whole and names one owner. A claim
  that comes a second later is refused, as it should be.

  Find out why, and repair it. This copy of `claim_task` does not call `_lock_claim`, which would
  hide the fault for as long as the winner holds the task. You do not need it here.
hints:
  - >-
    Write down the steps of claim_task for two agents, side by side. In which order do
    both succeed?
  - >-
    There is a lock, and the checks are inside it. How old is the value that they check?
  - >-
    Load the task after you take the lock.
starter:
  - old: |
      so that nobody else does."""
          with folder_lock(agent.session, ".tasks"):
              item = load_task(agent, task_id)
    new: |
      so that nobody else does."""
          item = load_task(agent, task_id)
          with folder_lock(agent.session, ".tasks"):
  - old: |2
              _lock_claim(agent, task_id)
              item.status = "in_progress"
    new: |2
              item.status = "in_progress"
fails: test_a_hundred_races_between_threads_have_one_winner_each
why: |
  Both agents read `pending`, then took the lock in turn, and each checked its own stale copy. A
  lock must cover the read, the check and the write. An atomic write keeps a file whole, but does
  not make a decision about it atomic. `_lock_claim` is no substitute: once the winner has
  finished, it lets a stale claim through.
