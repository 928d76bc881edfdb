"""From planned edits to verified changes."""
