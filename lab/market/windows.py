"""Resampling in time: consecutive fit, stop and eval blocks, which slide back with each repeat."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SlidingWindows:
    """Where the blocks lie among the train period's bars or days. Only the fit block depends on the size."""

    rows: int
    block: int  # the length of a stop block and of an eval block
    gap: int

    @staticmethod
    def fit_rows(size: int) -> int:
        return size * 8 // 10

    @property
    def largest_size(self) -> int:
        return (self.rows - 2 * (self.block + self.gap)) * 10 // 8

    def windows(self, size: int) -> int:
        return (self.rows - self.fit_rows(size) - 2 * self.gap) // self.block - 1

    def blocks(self, size: int, window: int) -> list[tuple[int, int]]:
        """The first row and the length of the fit, stop and eval blocks. Window 0 is the newest."""
        evaluation = self.rows - (window + 1) * self.block
        stop = evaluation - self.gap - self.block
        fit = self.fit_rows(size)
        return [(stop - self.gap - fit, fit), (stop, self.block), (evaluation, self.block)]
