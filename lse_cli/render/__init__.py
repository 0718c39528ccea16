"""A report as text or a picture, a file for each format."""
