"""Running a user's method."""
