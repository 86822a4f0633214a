"""All SQL, as files."""
