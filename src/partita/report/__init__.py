"""What people read: run folders, summaries, handouts."""
