"""A model or a rule set as the text of a query that scores rows inside a database."""
