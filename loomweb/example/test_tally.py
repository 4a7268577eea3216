import unittest

from tally import count_words


class CountWords(unittest.TestCase):
    def test_letter_case_does_not_matter(self) -> None:
        assert count_words("Warp warp weft") == {"warp": 2, "weft": 1}
