"""Results in words and tables, for the report and the dashboard alike."""
