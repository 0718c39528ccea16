"""Files with types, each read by a library of its own."""
