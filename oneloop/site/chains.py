"""The choice between minimal.py and code.py, on a page that can show either."""

from oneloop.course import Lesson


def short_chain(course: list[Lesson]) -> list[Lesson]:
    """The same lessons as minimal.py has them, or none if any lacks that file."""
    chain = [Lesson(each.folder, minimal=True) for each in course]
    return chain if all(each.code.exists() for each in chain) else []


def chain_switch(course: list[Lesson]) -> str:
    """docs/assets/chains.js keeps the choice in the address."""
    buttons = "".join(
        f'<button type="button" value="{name}">{name}.py</button>' for name in ("minimal", "code")
    )
    switch = f'<div class="controls chains" role="group" aria-label="File">{buttons}</div>'
    return switch if short_chain(course) else ""


def in_chain(lesson: Lesson, html: str) -> str:
    """HTML that is shown while that lesson's chain is chosen. At first, code.py's is."""
    hidden = " hidden" if lesson.minimal else ""
    return f'<div data-chain="{lesson.code.stem}"{hidden}>\n{html}\n</div>\n'
