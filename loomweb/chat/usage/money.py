"""Costs are whole billionths of a US dollar, so that every database adds them exactly."""

from decimal import Decimal

DOLLAR = 10**9


def in_dollars(cost: int) -> Decimal:
    return Decimal(cost) / DOLLAR


def dollars(cost: int) -> str:
    """A small cost keeps two digits, and so never reads as nothing."""
    amount = in_dollars(cost)
    places = 2 if cost % (DOLLAR // 100) == 0 else max(2, 1 - amount.adjusted())
    return f"${amount:,.{places}f}"


def cost_in_words(cost: int, is_partial: bool) -> str:
    """Empty if no request had a price."""
    return f"{'at least ' * is_partial}{dollars(cost)}" if cost else ""
