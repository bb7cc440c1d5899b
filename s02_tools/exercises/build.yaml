title: Add five file tools
task: |
  Start from s01. Add a table of tools, and these five. This is one of the largest steps, so take
  one tool at a time: `oneloop check -k edit` runs the tests with `edit` in their names. The tests
  require what follows. Words in quotes are those that they look for in a result.

  - **Inputs.** `read_file(path, offset?, limit?)`, `write_file(path, content)`,
    `edit_file(path, old_text, new_text, replace_all?)`, `glob(pattern)` and `grep(pattern, path?)`,
    where `?` marks an optional input. `bash` gains `timeout?`, in seconds.
  - **Bad calls.** An unknown tool, or an input that is missing, unknown, negative or of the wrong
    type, gets an error result that names it. A bad regex or path gets an error result too.
  - **The workspace.** No file tool leaves the current folder, by `..`, an absolute path or a
    symlink. An absolute path inside it works. `write_file` refuses `~/notes.txt` and `new/`.
  - **`write_file`** makes missing folders. It replaces a file by renaming a new one over it, keeps a
    symlink a symlink, and leaves no other file behind.
  - **`edit_file`** changes nothing if `old_text` is "empty", "not found", or occurs more than once
    without `replace_all`; then it gives the count, overlaps included. It keeps the file's mode and
    every byte that it did not match. LF in an edit matches CRLF, and is written as CRLF there. It
    refuses a file over 10 MB.
  - **`read_file`** returns lines without numbers, from line `offset`, where the first is 1. A page
    is near 50,000 characters at most, and ends with "offset=N" if the file goes on. A longer line is
    "cut". Past the end it says "no line N". Its errors say "folder", "binary", "device" or
    "not exist". It never loads a whole file.
  - **`glob`** lists sorted relative paths, one to a line. `*.py` matches in any folder, `./*.py`
    only at the top, and `**` and `{py,txt}` work.
  - **`grep`** lists `path:line:text`, with a long line shortened around the match. It skips binary
    files, and says "NAME is too large" for one over 10 MB.
  - **Both searches** skip what `.gitignore` files ignore, with or without a repository. They stop
    at 200 matches, and add one line that says "Narrow".
hints:
  - What does `run_tool` have to know about a tool? Could it look that up by the call's name?
  - Keep a list of schemas for the model and a dictionary from name to function. Start each file tool with one `safe_path`, which resolves the path and then asks `is_relative_to`.
  - Edit bytes decoded with `errors="surrogateescape"`, so that they encode back unchanged. Use `pathspec` for both `.gitignore` files and glob patterns, and `pydantic.create_model` to check inputs.
fails: test_the_model_is_told_each_tools_inputs
why: |
  The loop does not change: a tool is an entry in a table, and `run_tool` turns any failure into a
  result. Most of the lines are in the tools themselves, because real files are large, oddly encoded
  and linked, and because an error's words are all that the model has to go on.
