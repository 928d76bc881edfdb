"""Clusters drawn from a seed, and an examiner that judges remedy on them by a real job. See docs/lab.md.

Nothing here imports remedy, so that the two cannot share a mistake.
"""
