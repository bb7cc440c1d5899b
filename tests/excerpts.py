"""What a lesson's text is made of, and whether a block in it quotes the real code."""

import re
import textwrap

BLOCK = re.compile(r"(?ms)^(?:<!-- from (s\d\d) -->\n+)?```python[^\n]*\n(.*?)^```")
PARTS = ["Watch it fail", "The idea", "Build it", "Run it", "Make it hold", "Exercises"]


def is_excerpt(block, text):
    """Whole lines, in order, at any one indentation. A line of `...` stands for lines left out."""
    position = 0
    for piece in re.split(r"(?m)^ *\.\.\.\n", block):
        forms = (textwrap.indent(piece.strip("\n"), " " * depth) for depth in range(0, 17, 4))
        places = [at for form in forms if (at := text.find(f"\n{form}\n", position)) >= 0]
        if piece.strip() and not places:
            return False
        position = min(places) + 1 if piece.strip() else position
    return True
