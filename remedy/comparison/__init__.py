"""`remedy diff`: what each node is like, and how that differs from the others or from an earlier day."""
