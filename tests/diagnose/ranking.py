"""What `diagnose` makes of a log's text, as cause ids."""

from remedy.diagnose import diagnose_text


def causes(log):
    return [finding.cause for finding in diagnose_text(log)]


def first_cause(log):
    """The first that is more than a consequence."""
    return next((finding.cause for finding in diagnose_text(log) if finding.is_open), None)
