"""Values are msgspec's structs, which cost a start almost nothing and are quick to make and hash."""

from __future__ import annotations

from msgspec import Struct


class PartlyCompared(Struct, frozen=True):
    """A value with fields that play no part in its equality."""

    def compared(self) -> object:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.compared() == self.compared()

    def __ne__(self, other: object) -> bool:  # the struct's own would compare every field
        return not self == other

    def __hash__(self) -> int:
        return hash(self.compared())
