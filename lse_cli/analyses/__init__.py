"""A function for each table: a fit goes in, a Table comes out."""
