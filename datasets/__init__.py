"""Reading and writing images, and the data sets built on them."""
