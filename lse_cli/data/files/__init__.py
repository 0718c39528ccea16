"""From paths and pipes to bytes, and from the first of those to the kind of file."""
