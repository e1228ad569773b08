"""An ordinary program's calls and output, as the hub and the simulator both handle them."""
