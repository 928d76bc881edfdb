"""Docker's documents, launch scripts and compose files."""
