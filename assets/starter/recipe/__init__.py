"""The recipe that makes the starter. It runs from a checkout, and is not installed."""
