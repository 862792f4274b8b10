"""Text, HTML and plots of plain frames."""
