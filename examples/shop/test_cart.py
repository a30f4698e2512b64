import unittest

from cart import total


class CartTest(unittest.TestCase):
    def test_total(self) -> None:
        self.assertEqual(total([(5, 2), (3, 1)]), 13)
