"""A host's variables, its peers', and the secrets among them."""
