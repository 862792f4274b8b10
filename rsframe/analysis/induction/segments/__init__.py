"""Segments: large groups of rows in which one class is clearly more common than overall."""
