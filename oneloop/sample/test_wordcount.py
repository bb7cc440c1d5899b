"""The punctuation test fails on purpose: fixing wordcount.py is a first task for an agent."""

import unittest

from wordcount import count_words, report


class WordCountTest(unittest.TestCase):
    def test_letter_case_is_ignored(self):
        self.assertEqual(count_words("The the THE"), {"the": 3})

    def test_punctuation_is_not_part_of_a_word(self):
        self.assertEqual(count_words("Wait, wait. Wait!"), {"wait": 3})

    def test_the_most_common_word_comes_first(self):
        self.assertEqual(report(count_words("a b b")), "   2 b\n   1 a")
