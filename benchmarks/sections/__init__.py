"""A module for each section. Its `measure(bench)` yields tables, and needs no other section."""
