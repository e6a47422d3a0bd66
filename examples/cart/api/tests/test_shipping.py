import unittest

from shipping import shipping


class Shipping(unittest.TestCase):
    def test_small_orders_pay(self):
        self.assertEqual(shipping(1000), 490)

    def test_large_orders_do_not(self):
        self.assertEqual(shipping(9000), 0)
