"""A blind user study of a run's restorations: the page that raters get, and the scores from their answers."""
