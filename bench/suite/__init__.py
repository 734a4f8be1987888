"""Named suites: frozen protocols, with the rows of our methods, which a user's method joins."""
