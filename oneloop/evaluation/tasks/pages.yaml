prompt: >-
  A test fails (`python -m unittest`). Find the cause and fix it. Both functions in pages.py must
  do all that their docstrings say.
files:
  pages.py: |
    def page_count(total, size):
        """How many pages `total` items fill. No items still make one, empty, page."""
        return total // size + 1


    def page(items, number, size):
        """The items on a page. The first page is 1. One that does not exist is an IndexError."""
        start = number * size
        return items[start : start + size]
  test_pages.py: |
    import unittest

    from pages import page


    class PageTest(unittest.TestCase):
        def test_first_page(self):
            self.assertEqual(page([1, 2, 3], 1, 2), [1, 2])
tests: |
  >>> from pages import page, page_count
  >>> [page_count(total, 5) for total in (0, 1, 5, 6, 10, 11)]
  [1, 1, 1, 2, 2, 3]
  >>> page([1, 2, 3], 1, 2), page([1, 2, 3], 2, 2), page([], 1, 2)
  ([1, 2], [3], [])
  >>> page([1, 2, 3, 4], 3, 2)
  raises IndexError
  >>> page([1, 2, 3, 4], 0, 2)
  raises IndexError
  >>> page([1, 2, 3, 4], -1, 2)
  raises IndexError
