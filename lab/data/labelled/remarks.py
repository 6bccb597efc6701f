"""What was understood, gathered as the table is made."""

from dataclasses import dataclass, field


@dataclass
class Remarks:
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def left_out(self, count: int, reason: str) -> None:
        if count:
            self.notes.append(f"Left out {count:,} {'row' if count == 1 else 'rows'} {reason}.")


def quoted(names: list[str], most: int = 12) -> str:
    """Names for a sentence; a long list is cut."""
    shown = ", ".join(f"'{name[:60]}'" for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def as_word(name: str) -> str:
    """A column's name as it is typed in a command."""
    return name if name.isidentifier() else f'"{name}"'
