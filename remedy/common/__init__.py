"""What every layer uses: errors with their origin, YAML and JSON loading, host lists, diffs, masking."""
