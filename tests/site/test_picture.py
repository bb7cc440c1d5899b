"""The README's picture shows what the demos print today."""

import re
from xml.etree import ElementTree

import pytest

from oneloop.course import ROOT
from oneloop.site.picture import PICTURE, picture

SAVED = (ROOT / PICTURE).read_text(encoding="utf-8")


def words_in(svg):
    """Less the token counts, which depend on the length of the machine's temporary folder."""
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    shown = " ".join(each.text or "" for each in texts)
    return re.sub(r"[\d,]+\stokens", "tokens", shown).split()


@pytest.mark.slow
def test_the_picture_is_up_to_date():
    assert words_in(SAVED) == words_in(picture()), "Run `make generated`."


def test_the_picture_says_that_the_model_is_scripted():
    assert "The model is scripted" in " ".join(words_in(SAVED))


def test_the_picture_loads_nothing_and_names_no_folder_of_a_machine():
    assert re.findall(r"\w+://[^\"]*|@font-face|@import", SAVED) == ["http://www.w3.org/2000/svg"]
    assert [word for word in words_in(SAVED) if re.search(r"(?<!\w)/\w", word)] == []
