"""Hides secrets. Text is masked once, where it enters: logs, reports, and a runner's answers."""

from bot.masking.text import MASK, masked, masked_together

__all__ = ["MASK", "masked", "masked_together"]
