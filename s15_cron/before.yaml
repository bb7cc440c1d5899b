files:
  deploy.log: "deploy 41: FAILED\n"
runs:
  - task: Check deploy.log every hour.
    args: [--permission-mode, bypassPermissions]
    stop_when_played: true
    turns:
      - calls: [{bash: {command: sleep 3600; cat deploy.log, run_in_background: true}}]
        note: A sleeping job is the only alarm clock that the model has.
      - expect: Running in the background
        say: I will check in an hour, and every hour after that.
        note: Now the process is stopped, as it is when you restart your machine.
  - task: Any news?
    args: [--continue]
    turns:
      - expect_history: I will check in an hour
        expect_nowhere: [FAILED, has ended]
        say: No. My check ended with the last process.
        note: This process has no job, so it exits.
failure: >-
  The alarm lived in one process, and ended with it. The history still holds the promise, but
  nothing will ever wake the model to see that the deploy failed.
