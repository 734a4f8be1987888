"""`bench edit`: a local server and a page for repairing scans by hand."""
