"""What guides SSGR: the semantic map, the sketch and the style attribute."""
