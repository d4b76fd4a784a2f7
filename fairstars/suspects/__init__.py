"""What a moderator should look at, found by a read-only scan. docs/suspects.md gives the rules."""
