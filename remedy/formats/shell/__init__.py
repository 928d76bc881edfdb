"""Shell scripts, start-up files and remedy's own settings file."""
