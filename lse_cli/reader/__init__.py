"""Bytes to typed batches: source → header → blocks → records → cells → batch, with `survey` settling what is open."""
