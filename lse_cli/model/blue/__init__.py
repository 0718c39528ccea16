"""The Gauss-Markov conditions: the evidence against each, the remedies, and the theorem at work on the rows."""
