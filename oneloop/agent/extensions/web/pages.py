"""From a server's bytes to text for the model."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from oneloop.agent.base.errors import ToolError

if TYPE_CHECKING:  # it is slow to import
    import httpx2

MAX_BYTES = 5_000_000
HTML_TYPES = ("text/html", "application/xhtml+xml")
# A server that does not know a file's type gives none, or octet-stream. The content then decides.
MAY_BE_TEXT = r"|text/.*|.*[/+-](json|ndjson|xml|yaml|toml|javascript|sh|octet-stream)"


def text_of(response: httpx2.Response, url: str) -> str:
    """The body as text. HTML becomes Markdown, and any other text stays as it is."""
    from w3lib.encoding import html_to_unicode

    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if not re.fullmatch(MAY_BE_TEXT, kind):
        raise ToolError(f"This is {kind}, and web_fetch reads only text.")
    body = bytearray()
    for chunk in response.iter_bytes():  # already unpacked, so a small gzip cannot fill memory
        body += chunk
        if len(body) > MAX_BYTES:
            raise ToolError(f"This page is over the limit of {MAX_BYTES:,} bytes.")
    if not body:
        return ""
    _, text = html_to_unicode(response.headers.get("content-type"), bytes(body), url=url)
    if "\0" in text:
        raise ToolError("This is binary data, and web_fetch reads only text.")
    return as_markdown(text, url) if kind in HTML_TYPES else text


def as_markdown(html: str, url: str) -> str:
    """Convert a page. Its links become whole URLs, so that the model can fetch them."""
    from oneloop.agent.extensions.web.markdown import PageConverter, PageSoup, number_items

    page = PageSoup(html, "html.parser")
    for tag in page.find_all(["script", "style", "template", "svg"]):
        tag.clear()  # to take it out, the parser would search through all its siblings
    for tag in page.find_all("img", src=re.compile("^data:")):  # a whole image, in base64
        tag.name = "span"
    for tag in page.find_all("ol"):
        number_items(tag)
    for tag in page.find_all("base", href=True, limit=1):
        url = whole_link(url, str(tag["href"]))
    for attribute in ("href", "src"):
        for tag in page.find_all(True, {attribute: True}):
            tag[attribute] = whole_link(url, str(tag[attribute]))
    for title in page.find_all("title", limit=1):
        title.name = "p"  # or it would run into the first words of the body
    # An escaped snake\_case would end up in the code that the model writes.
    converter = PageConverter(heading_style="ATX", escape_underscores=False)
    try:
        return str(converter.convert_soup(page)).strip()
    except RecursionError:  # hundreds of tags that were never closed
        return page.get_text("\n", strip=True)


def whole_link(base: str, link: str) -> str:
    """Make a link absolute. A broken one stays as it is, and does not cost us the page."""
    try:
        return urljoin(base, link.strip())
    except ValueError:
        return link
