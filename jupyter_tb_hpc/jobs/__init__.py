"""The user's jobs with their logs, for the panel."""
