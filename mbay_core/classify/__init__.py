"""Classifiers and transfer evaluation. Private: see `mbay_core` for the public names."""
