from shop.cart import total


def test_total():
    assert total([200, 300]) == 500


def test_discount():
    assert total([200, 300], discount=10) == 450
