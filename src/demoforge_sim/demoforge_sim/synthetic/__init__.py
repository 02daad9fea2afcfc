"""Synthetic images: a take's states, drawn again through randomisers and writers."""
