"""The recipe of the model of tone."""
