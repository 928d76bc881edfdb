"""Python packages in an interpreter, a venv or a conda environment."""

from remedy.resources.ansible.pip.resource import Pip

RESOURCE = Pip
