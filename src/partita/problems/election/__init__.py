"""Election: the nodes agree on the live node with the highest id."""
