"""What makes a nightly job safe to leave alone: checks, repairs and past days."""
