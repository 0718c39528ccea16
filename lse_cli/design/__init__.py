"""From a formula and rows to exact sums, and from those sums to the coded columns of a model."""
