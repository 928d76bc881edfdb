"""remedy's own resources, which make a stated setting hold."""
