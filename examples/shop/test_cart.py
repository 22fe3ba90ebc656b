import unittest

from cart import total


class CartTest(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(total([]), 0)

    def test_quantity(self):
        self.assertEqual(total([(5, 2)]), 10)
