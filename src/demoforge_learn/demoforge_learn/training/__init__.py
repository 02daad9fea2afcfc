"""What the recipes share: reading takes, the training loop and checkpoints."""
