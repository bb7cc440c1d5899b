task: Have slug() and word_count() written side by side.
args: [--permission-mode, bypassPermissions]
turns:
  - note: The lead hands out both jobs in one reply.
    calls:
      - task: {prompt: Write slug() in slug.py.}
      - task: {prompt: Write word_count() in count.py.}
  - expect: Dashes or underscores?
    note: The second job began only when the first had stopped, with a question.
    calls: [{task: {prompt: Use dashes.}}]
  - expect: Dashes in what?
    say: word_count() is written, but slug() is not.
scripts:
  first:
    match: Write slug()
    turns:
      - calls: [{bash: {command: echo first >> order.log}}]
      - calls: [{bash: {command: echo first >> order.log}}]
      - Dashes or underscores?
  second:
    match: Write word_count()
    turns:
      - calls:
          - bash: {command: echo second >> order.log}
          - write_file: {path: count.py, content: "def word_count(text):\n    return len(text.split())\n"}
      - word_count() is written.
  third:
    match: Use dashes.
    turns:
      - expect_nowhere: [slug(), "Dashes or underscores?"]
        note: The subagent that asked is gone. This one has never heard of slug().
        say: Dashes in what?
check: test "$(xargs < order.log)" = 'first first second' && test ! -e slug.py
failure: >-
  The jobs ran one after the other while the lead waited, and the lead's answer could not reach
  the subagent that had asked.
