title: Outlive the process
task: |
  Start from s08 and add a transcript, notes and project context. The tests require:

  - A conversation is appended to `.agent/sessions/ID.jsonl`, with mode 600 and `"version": 1` in
    every line. One in which nothing was said leaves no file.
  - `--continue` takes the latest, and `--resume ID` the one named. Each of these exits 1 with its
    words: no such `conversation`, one that is open in `another process`, and a file in a `newer`
    format, which is left alone.
  - A resume restores the messages and the checklist, from the last summary on. A call that was
    cut short is answered once, with an error that says `Interrupted`. One damaged line costs only
    that line, now and at the next resume.
  - A resume uses today's system prompt and tools. If they are unchanged, so is the history, and
    the cache holds.
  - `remember(note)` needs no permission. It adds `- NOTE` to `.agent/MEMORY.md` as one line, and
    keeps the bytes that were there. The notes are in the next conversation's system prompt.
  - The system prompt holds, in this order: `AGENTS.md`, `CLAUDE.md`, then `STATUS`,
    `CONVENTIONS`, `STATE`, `GOALS` and `DECISIONS` as `docs/context/NAME.md`, `BACKLOG.md`, the
    names alone of the files under `docs/solutions/` and `docs/learnings/`, `blueprint.local.md`,
    and the skills. Letter case, a byte order mark and CRLF do not matter. An unreadable file is
    named on stderr. A summary reloads them all.
  - `@path` in the first two imports a file, up to four hops deep. It does not count in code, or
    reach outside the workspace or a private file. A file that is reached twice is loaded once.
  - These parts share 40,000 characters. Small ones stay whole, and the prompt's last line names
    those that were cut.
hints:
  - >-
    Which two functions of s08 are the only ones that change agent.messages?
  - >-
    Append one record for each message, and a whole snapshot for each rewrite. To resume,
    replay the lines, skip any that do not parse, and pair calls with results again.
  - >-
    Store the system prompt and tools in the snapshot. If today's differ, or a line was
    damaged, call rewrite_history, as the thinking blocks no longer hold. A FileLock keeps
    out a second process.
fails: test_a_note_reaches_the_next_conversation_beside_what_a_person_wrote
why: |
  A file that only grows can lose nothing but its last line in a crash, and replaying it gives the
  same history, so the cache survives too. Notes and project context are plain files that a person
  can read and correct. They enter the system prompt only when the cache is lost anyway.
