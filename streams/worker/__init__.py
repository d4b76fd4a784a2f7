"""The running worker: its life, its probes, and the jobs beside its agent."""
