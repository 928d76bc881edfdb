"""What `diagnose` makes of a log's text, as cause ids."""

import io

from remedy.diagnose.catalog import shipped_catalog
from remedy.diagnose.findings import conclude
from remedy.diagnose.scan import Scan


def diagnose(*logs, catalog=None):
    scan = Scan(catalog or shipped_catalog())
    for number, log in enumerate(logs):
        scan.read(io.BytesIO(log.encode()), f"rank{number}.log")
    return conclude(scan)


def causes(*logs, catalog=None):
    return [finding.cause for finding in diagnose(*logs, catalog=catalog).findings]


def first_cause(*logs):
    """The first that is more than a consequence."""
    return next((finding.cause for finding in diagnose(*logs).findings if finding.is_open), None)


def traceback(error, function="main"):
    frame = f'  File "lib.py", line 9, in {function}\n    call()\n'
    return f"Traceback (most recent call last):\n{frame * 4}{error}\n"
