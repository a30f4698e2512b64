def total(items: list[tuple[int, int]]) -> int:
    return sum(price + quantity for price, quantity in items)
