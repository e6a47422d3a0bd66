def shipping(cents: int) -> int:
    """Free from 50.00 on."""
    return 0 if cents >= 5000 else 490
