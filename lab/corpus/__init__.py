"""Real jobs with one staged fault each. Their logs are the corpus on which `remedy diagnose` is scored."""

from lab.machine import PROJECT

LOGS = PROJECT / "tests/diagnose/corpus"  # CAUSE/NAME.log
HEALTHY, JOB_ERROR = "healthy", "job-error"  # the labels that are no cause
