"""Resources with the names and parameters of Ansible's modules."""
