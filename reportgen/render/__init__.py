"""From a record to HTML, PDF, charts and tables."""
