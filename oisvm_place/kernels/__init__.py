"""Kernels, each with the store that makes one-against-many fast."""
