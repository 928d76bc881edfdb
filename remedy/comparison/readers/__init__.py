"""What is read of a node, and what of it is left out because it must differ between like machines."""
