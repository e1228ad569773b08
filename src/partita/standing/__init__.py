"""Clusters that stay up between commands, and the chaos that is played against them."""
