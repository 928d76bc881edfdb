"""Jinja as playbooks see it: scopes, filters, tests and lookups."""
