"""Sharing one command among processes and machines, under torchrun."""
