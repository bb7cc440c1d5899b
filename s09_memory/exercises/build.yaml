title: Outlive the process
task: |
  Start from s08's `code.py`, and add a transcript, notes and project context. The tests require:

  - A conversation is appended to `.agent/sessions/ID.jsonl` as it goes, with mode 600 and
    `"version": 1` in every line. One in which nothing was said leaves no file. Nothing in `.agent/`
    shows in `git status`.
  - `--continue` takes the latest, and `--resume ID` the one named. Either goes on in its file.
    Each of these exits 1 with its words on stderr: no such `conversation` (also for the ids `../x`
    and ""), one that is open in `another process`, and a file with a `newer` version, which is left
    alone.
  - A resume restores the messages, from the last summary on, and the checklist as last written,
    even if that was empty. Its reminder comes after five rounds, as usual. A call that `kill -9`
    cut short is answered once, with an error that says `Interrupted`.
  - After Ctrl-C in the middle of a reply's calls, each finished call keeps its result, and that
    includes a refusal with the reason that the user typed. The other calls get errors.
  - A saved reply that ends in a thinking block can be resumed, though the API refuses one.
  - One damaged line costs only that line, now and at the next resume. It may be any line, and be
    half a record, `[]`, blank or not UTF-8. The file may lack its last newline. U+2028 in a message
    does not end a line.
  - A resume uses today's system prompt and tools. If they are unchanged, so is the history, thinking
    included, and the cache holds. That goes for the resume after a change too.
  - `remember(note)` needs no permission. It adds `- NOTE` and a newline to `.agent/MEMORY.md`, on a
    line of its own, with a space for any newline in the note. It keeps the bytes that were there.
    The notes are in the next run's system prompt, and the running one does not change.
  - The system prompt holds, in this order: `AGENTS.md`, `CLAUDE.md`, then `STATUS`, `CONVENTIONS`,
    `STATE`, `GOALS` and `DECISIONS` as `docs/context/NAME.md`, `BACKLOG.md`, the paths alone of the
    Markdown files at any depth under `docs/solutions/` and then `docs/learnings/`,
    `blueprint.local.md`, and the skills. A name may be in any letter case. A byte order mark is
    dropped and CRLF becomes LF, in the notes too. An unreadable file, such as one in UTF-16, is
    named on stderr. A summary reloads them all.
  - `@path` in the first two imports a file, relative to the file that names it, up to four hops
    deep. A full stop may follow it. It does not count in a code span, a fence or `me@code.md`, and
    does not reach outside the workspace or a private file such as `.env`. A file that is reached
    twice, by a symlink or a cycle, is loaded once.
  - These parts share 40,000 characters, and the whole prompt stays under 42,000. Small ones stay
    whole, and the prompt's last line names just those that were cut.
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
