"""The MBay model: objective, training, inference, storage. Private: see `mbay_core` for the public names."""
