"""The commands. Each imports its machinery when it is called, so that the others start fast."""
