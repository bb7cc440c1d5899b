title: Add five file tools
task: |
  Start from s01's `code.py`. Add a table of tools, and these five. This is one of the largest
  steps, so take one tool at a time: `oneloop check -k edit` runs the tests with `edit` in their
  names. The tests require what follows. Words in quotes are those that they look for in a result.

  - **Inputs.** `read_file(path, offset?, limit?)`, `write_file(path, content)`,
    `edit_file(path, old_text, new_text, replace_all?)`, `glob(pattern)` and
    `grep(pattern, path?, glob?, context?, files_only?)`, where `?` marks an optional input. `bash`
    gains `timeout?`, in seconds, such as 0.1. Each tool has a description, and a schema with these
    inputs. Those with no `?` are `required`.
  - **Bad calls.** An unknown tool, or an input that is missing, unknown, negative or of the wrong
    type, gets an error result that names it. A bad regex, or a path with a NUL, gets an error
    result too. As in s01, a command states its exit status or that it "timed out", and a call that
    was cut off does not run.
  - **The workspace.** No file tool leaves the current folder, by `..`, an absolute path or a
    symlink, even behind a link to itself (`loop/../link/x`). Trying is an error, as is the glob
    `../app-old/*`. A search of the whole folder skips such links. An absolute path inside it works,
    also when the folder is reached through a symlink. `write_file` refuses `~/notes.txt` and
    `new/`.
  - **`write_file`** makes missing folders. It replaces a file by renaming a new one over it, keeps
    a symlink a symlink, and leaves no other file behind. Both writers keep a file's hard links,
    owner and group, and write in place where a rename would not.
  - **A stale write.** If a file's bytes have changed since the agent last read, wrote or edited it,
    by any spelling of its path, `write_file` refuses until it is "read" again. Size and time may be
    the same. An edit that still matches goes ahead, but does not count as reading the change. A
    file that was never read may be replaced.
  - **`edit_file`** changes nothing if `old_text` is "empty", "not found", or occurs more than once
    without `replace_all`. The error gives the line number of the nearest match, or the count
    (overlaps included) and the matches' line numbers. On one line of 1 MB it is still quick, and
    its errors stay under 5,000 characters. Both texts are literal. It
    keeps the file's mode and every byte that it did not match, such as a byte order mark, Latin-1
    or mixed line endings. In a CRLF file, LF in `old_text` matches CRLF, and LF in `new_text` is
    written as CRLF. It refuses a file over 10,000,000 bytes.
  - **`read_file`** returns up to `limit` lines (by default 2,000) without numbers, from line
    `offset`, where the first is 1. A page fills up to 50,000 characters, its note included, and
    ends with "offset=N", the next line, if the file goes on. A longer line is "cut". Past the end
    it says "no line N". Its errors say "folder", "binary" (a NUL in the first 8 KB), "device" (a
    named pipe too) or "not exist". It never loads a whole file, which may be 1 GB.
  - **`glob`** lists sorted relative paths of files, one to a line. `*.py` matches in any folder,
    `./*.py` only at the top, and `src/*` only directly in `src`, not in its subfolders. `**`,
    `{py,txt}` and an absolute pattern inside the workspace work.
  - **`grep`** lists `path:line:text` in order, with a long line cut to 200 characters around the
    match. `$` matches before CRLF. It skips binary files. For a `big.txt` over 10,000,000 bytes it
    says "big.txt: [This file is too large". `glob` picks files as that tool does, `context` adds
    the lines around a match once each, as `path-line-text`, and `files_only` names each file once.
    Every folder gets a share of the matches.
  - **A pattern** is a Python regex, tried on each line. `.*password` is quick on a line of 1 MB. A
    search ends after `AGENT_BASH_TIMEOUT` seconds, with an error that gives that number.
  - **Both searches** skip what `.gitignore` files ignore, in subfolders too, with or without a
    repository. Those files may have a byte order mark and CRLF, and a line that is no pattern, such
    as `[z-a]`, is skipped. A name or a line that is not UTF-8 is still listed. Both show 200 matches
    at most and, if there are more, one line with "Narrow". If you run git, nothing that it starts
    may get the API key.
hints:
  - What does `run_tool` have to know about a tool? Could it look that up by the call's name?
  - Keep a list of schemas for the model and a dictionary from name to function. Start each file tool with one `safe_path`, which resolves the path and then asks `is_relative_to`.
  - Edit bytes decoded with `errors="surrogateescape"`, so that they encode back unchanged. Use `pathspec` for both `.gitignore` files and glob patterns, `pydantic.create_model` to check inputs, and `regex` for a search with a time limit.
fails: test_the_model_is_told_each_tools_inputs
why: |
  The loop does not change: a tool is an entry in a table, and `run_tool` turns any failure into a
  result. Most of the lines are in the tools themselves, because real files are large, oddly encoded
  and linked, and because an error's words are all that the model has to go on.
