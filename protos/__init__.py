"""The contracts, as `partita new` copies them."""
