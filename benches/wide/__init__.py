"""The code of `benches/all`."""
