"""blue-check: the Gauss-Markov conditions, and the theorem at work on the user's rows."""
