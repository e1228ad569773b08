"""What `partita new` writes: starters in each language, handouts, and their templates."""
