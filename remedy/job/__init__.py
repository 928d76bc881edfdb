"""Where a job's processes start, what its libraries choose there, and whether they would meet."""
