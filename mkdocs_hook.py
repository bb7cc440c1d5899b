"""Hands the generated pages to MkDocs. It is at the top so that `oneloop` imports uninstalled."""

import re

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from oneloop.course import ROOT, CourseError, lessons
from oneloop.site.listing import set_aside
from oneloop.site.pages import build_pages, build_traces, navigation
from oneloop.trace.page import ASSETS, SHARED


def on_config(config: MkDocsConfig) -> None:
    home, *reference = config["nav"]
    config["nav"] = [home, *navigation(ROOT), *reference]
    config.watch += [str(lesson.folder) for lesson in lessons()]
    config.watch.append(str(ASSETS))


def on_files(files: Files, config: MkDocsConfig) -> None:
    try:
        pages = build_pages(ROOT) | build_traces(ROOT)
    except CourseError as error:
        raise PluginError(str(error)) from None
    # The player is in the package, as an installed `oneloop trace` needs it too.
    pages |= {f"assets/{name}": (ASSETS / name).read_bytes() for name in SHARED}
    for path, content in pages.items():
        if original := files.get_file_from_path(path):
            files.remove(original)
        files.append(File.generated(config, path, content=content))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    markdown, page.meta["listings"] = set_aside(markdown)
    return markdown


def on_page_content(html: str, page: Page, **_: object) -> None:
    """Let the strict build check links to a line of a listing."""
    lines = re.findall(r'<div class="row" id="(L\d+)"', "".join(page.meta["listings"].values()))
    page.present_anchor_ids = {*(page.present_anchor_ids or ()), *lines}


def on_post_page(html: str, page: Page, **_: object) -> str:
    for comment, listing in page.meta["listings"].items():
        html = html.replace(comment, listing, 1)
    return html
