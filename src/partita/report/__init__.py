"""What people read: run folders, summaries, diagrams."""
