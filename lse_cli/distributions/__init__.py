"""Tail areas and critical values. Tails are computed as tails, never as one minus something."""
