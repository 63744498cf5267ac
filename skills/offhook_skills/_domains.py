"""This module says what `allowed_domains` means, for every skill that has it."""

from collections.abc import Iterable


def is_within(host: str, domains: Iterable[str]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)
