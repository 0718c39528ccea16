"""Text to terms. A formula is parsed, and never evaluated as code."""
