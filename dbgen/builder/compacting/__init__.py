"""Makes tables smaller, by giving most of their blocks a guide."""
