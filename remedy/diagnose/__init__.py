"""A failed job's log in, ranked causes out. Importing this package loads nothing; a call does."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from remedy.diagnose.findings import Finding


def diagnose_text(text: str, name: str = "output") -> list[Finding]:
    """The causes that the shipped signatures see in `text`, the likeliest first. Safe from any thread."""
    import io

    from remedy.diagnose.catalog import shipped_catalog
    from remedy.diagnose.findings import conclude
    from remedy.diagnose.scan import Scan

    scan = Scan(shipped_catalog())
    scan.read(io.BytesIO(text.encode(errors="replace")), name)
    return conclude(scan).findings


def explain(output: str) -> str:
    """Lines that name the likeliest causes of a command's failure."""
    causes = [finding for finding in diagnose_text(output) if finding.likelihood != "consequence"][:2]
    return "".join(f"\n{each.likelihood} cause: {each.title} ({each.cause}); {each.fix()}" for each in causes)
