"""The data sets that the papers use, each read in its publisher's layout."""
