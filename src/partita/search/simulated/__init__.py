"""What the search in the simulator does differently for an ordinary program."""
