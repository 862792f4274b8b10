"""Learn cuts for numeric columns."""
