"""Classifiers, and how well their labels carry between languages."""
