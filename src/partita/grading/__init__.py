"""Turns an assignment and a download of submissions into grades and feedback."""
