"""Every parameter, declared once, with its default, bounds and help text."""
