# A policy that sees. Copy this, add keys from docs/vision.md, and give the copy as --recipe.
observes: images
