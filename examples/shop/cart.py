"""The code under test. It has a bug: the quantity is ignored."""


def total(items):
    return sum(price for price, quantity in items)
