"""Resources that only look."""
