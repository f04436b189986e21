def total(prices: list[int], discount: int = 0) -> int:
    """Add up prices in cents, and take off a discount in percent."""
    return sum(prices) * (100 - discount) // 100
