"""Whatever runs a network or calls a server: rewards, rewriters and their cache."""
