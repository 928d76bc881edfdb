"""The system's and the libraries' configuration files."""
