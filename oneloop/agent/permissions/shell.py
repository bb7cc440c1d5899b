"""Reading a shell line: the commands in it, the files of its redirects, and whether that is all."""

from __future__ import annotations

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tree_sitter

# The kinds of node that we understand. tree-sitter is not bash, so words are also held to ATOM.
_STRUCTURE = {"program", "list", "pipeline", "subshell", "redirected_statement", "comment"}
_HEREDOC = {"heredoc_redirect", "heredoc_start", "heredoc_body", "heredoc_end"}
# A piece of a word in which nothing runs or expands, but for `*`, `?`, `~` and `$?`.
_IN_QUOTES = r"""'[^']*'|"(?:[^"$`\\]|\\.|\$(?=["\s/|)?\\]))*+\""""
ATOM = rf"(?:[\w@%+=:,./*?~^#-]|\\[ -~]|\$\?|\{{[\w-]*\}}|{_IN_QUOTES})"
# How models pass a commit message. The quotes around its marker keep the text inert.
_MESSAGE = r'"\$\(cat <<\s?\'(\w+)\'\n((?:(?!\s*\1).*\n)*+)\1\n *\)"'


@dataclass(eq=False)
class Script:
    """What a shell line would do. Its words keep their quotes."""

    commands: list[list[str]] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)  # the files of its redirects
    writes: list[str] = field(default_factory=list)
    understood: bool = True  # or else it may do more than this
    opens_with_cd: bool = False  # in the shell itself, so that it holds for all the rest
    guessed: bool = False  # cut out of the line roughly, and not by the parser


@cache
def _bash() -> tree_sitter.Language:
    """The grammar, loaded for the first command and not at the launch."""
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


@lru_cache(maxsize=32)
def read_command(command: str) -> Script:
    """Parse a shell line. Allow, deny and all else that judges a command share this reading."""
    import tree_sitter

    source = command.encode(errors="replace")
    root = tree_sitter.Parser(_bash()).parse(source).root_node
    # tree-sitter takes these for spaces, where bash makes them part of a word.
    odd_spaces = re.search(r"[\0\r\v\f]|(?<![ \t])\\\n|^\\\n|\n\s*\\", command)
    is_whole = _text(root).strip(" \t\n") == command.strip(" \t\n")
    script = Script(understood=is_whole and not root.has_error and not odd_spaces)
    in_background = re.search(r"(?<![&>|])&(?![&>])", command)
    script.opens_with_cd = bool(re.match(r"cd [\w./-]+ *(&&|;|\n)", command)) and not in_background
    nodes = [root]
    while nodes:
        nodes += reversed(_read_node(nodes.pop(), script, source))
    script.understood &= all(_is_plain(word) for word in chain(*script.commands))
    return script


def _read_node(node: tree_sitter.Node, script: Script, source: bytes) -> list[tree_sitter.Node]:
    """Note what one node does, and return the nodes within it that are still to be read."""
    children = node.named_children
    script.understood &= _skips_nothing(node)
    if node.type == "command":
        words = [each for each in node.children if not each.type.endswith("_redirect")]
        dropped = ["-"] if source.startswith(b" - <<", node.end_byte) else []
        script.commands.append([*map(_text, words), *dropped])
        return [each for each in children if not _is_plain(_text(each))]
    if node.type == "file_redirect":
        _read_redirect(node, script)
        return [each for each in children if not _is_plain(_text(each))]
    if node.type == "heredoc_start":  # unless its marker is quoted, bash expands the text
        script.understood &= bool(re.fullmatch(r"""(['"])\w+\1""", _text(node)))
    if node.type == "heredoc_redirect":  # tree-sitter can end the text at the wrong line
        marker = unquoted(_text(children[0])) if children else ""
        script.understood &= _text(node).count(marker) == 2 and _text(node).endswith(f"\n{marker}")
    script.understood &= node.type in _STRUCTURE | _HEREDOC
    return children


def _skips_nothing(node: tree_sitter.Node) -> bool:
    """Whether only spaces part a node's children. tree-sitter can drop a word, or a line's end."""
    spaces = {
        "command": rb"[ \t]+",
        "redirected_statement": rb"[ \t]*",
        "file_redirect": rb"[ \t]*",
    }
    text = node.text or b""
    for left, right in pairwise(node.children):
        gap = text[left.end_byte - node.start_byte : right.start_byte - node.start_byte]
        if gap == b" - " and right.type == "heredoc_redirect" and _ends_in_a_command(left):
            continue  # as in `git commit -F - <<'EOF'`, where we put that word back
        if not re.fullmatch(spaces.get(node.type, rb"[ \t\n]*"), gap.replace(b"\\\n", b"")):
            return False
        if right.type == "comment" and not gap:  # to bash, this # is part of a word
            return False
    return True


def _ends_in_a_command(node: tree_sitter.Node) -> bool:
    """Whether a node is a simple command, or a chain whose last part is one."""
    while node.type in ("list", "pipeline"):
        node = node.children[-1]
    return node.type == "command"


def _read_redirect(node: tree_sitter.Node, script: Script) -> None:
    """Note the file that a redirect reads or writes. `2>&1` and /dev/null are no files."""
    operator = next((each.type for each in node.children if not each.is_named), "")
    targets = [_text(each) for each in node.children_by_field_name("destination")]
    script.understood &= len(targets) == 1 and _is_plain(targets[0])  # more would be arguments
    script.understood &= bool(re.match(r"\d?[<>&]", _text(node)))
    for target in targets[:1]:
        if target != "/dev/null" and not (operator.endswith("&") and target.isdigit()):
            (script.reads if operator == "<" else script.writes).append(target)


def _text(node: tree_sitter.Node) -> str:
    """The part of the line that a node stands for."""
    return (node.text or b"").decode(errors="replace")


def _is_plain(word: str) -> bool:
    """Whether we know what bash will make of a word. An old bash lets `.*` match `..`."""
    if re.match(r"#|(?:[^'\"]*/)?\.+[*?]", word):
        return False
    return bool(re.fullmatch(f"{ATOM}++", word, re.DOTALL) or re.fullmatch(_MESSAGE, word))


def unquoted(word: str) -> str:
    """A word as the program receives it, if it is plain. Otherwise, a guess."""
    if not re.search(r"""['"\\]""", word):
        return word
    message = re.fullmatch(_MESSAGE, word)
    if message:  # which can stand for a file's name or an option as well
        return message[2].rstrip("\n")
    with suppress(ValueError):
        return " ".join(shlex.split(word.removeprefix("$")))
    return re.sub(r"""['"\\]""", "", word)


def is_computed(word: str) -> bool:
    """Whether a word holds a variable, a substitution or a list in braces."""
    active = re.sub(r"""\\.|'[^']*'|("(?:[^"\\]|\\.)*")""", r"\1", word.replace("$'", "$x'"))
    outside_quotes = re.sub(r'"[^"]*"', "", active)
    expands = re.search(r"\$[\w{(@*]|`", active) or re.search(r"\{.*(,|\.\.).*\}", outside_quotes)
    return bool(expands) and not re.fullmatch(_MESSAGE, word)


def is_glob(word: str) -> bool:
    """Whether a word has a wildcard outside its quotes."""
    return bool(re.search(r"[*?\[]", re.sub(r"""'[^']*'|"[^"]*"|\\.""", "", word)))
