"""The nodes of a run together: scheduler, cohorts, peers and links."""
