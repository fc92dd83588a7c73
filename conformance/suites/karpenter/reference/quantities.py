"""Kubernetes' resource quantities, as the provider reads and writes them."""

from decimal import Decimal

_BINARY = {f"{letter}i": Decimal(1024) ** power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {letter: Decimal(1000) ** power for power, letter in enumerate("num_kMGTPE", -3) if power}


def quantity(text: str) -> Decimal:
    for suffix, unit in (_BINARY | _DECIMAL).items():
        if text.endswith(suffix):
            return Decimal(text.removesuffix(suffix)) * unit
    return Decimal(text)


def show(amount: Decimal) -> str:
    for suffix in ("Gi", "Mi", "Ki"):
        if amount and amount % _BINARY[suffix] == 0:
            return f"{int(amount / _BINARY[suffix])}{suffix}"
    return f"{int(amount * 1000)}m" if amount % 1 else str(int(amount))
