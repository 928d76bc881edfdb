"""What `remedy diff` prints and writes."""
