"""Statistics, tables, figures and the HTML page: views of the rows of a run."""
