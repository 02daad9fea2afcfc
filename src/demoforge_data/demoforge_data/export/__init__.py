"""Takes, written in the formats that trainers open."""
