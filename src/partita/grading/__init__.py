"""From an assignment and a download of submissions to grades and feedback."""
