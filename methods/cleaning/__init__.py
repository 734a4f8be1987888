"""Taking stains away, and keeping the brushwork under them."""
