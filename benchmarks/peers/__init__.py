"""Other builds of the same pipeline. Each runs as a process; a peer's argument is its models.

They read the same settings as a worker, and write the same scored event and public Redis keys.
"""
