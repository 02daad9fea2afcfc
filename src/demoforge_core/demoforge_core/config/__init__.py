"""Reading and finding YAML configs, and the configs that belong to no other folder."""
