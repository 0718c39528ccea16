"""What --plot shows: figures as plain data, made from a fit."""
