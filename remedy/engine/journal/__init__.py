"""The record of changes on each node: writing, history, recovery and rollback."""
