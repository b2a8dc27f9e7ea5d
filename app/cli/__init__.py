"""The command line. Private: the commands and their flags are the public part."""
