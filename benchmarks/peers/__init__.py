"""Other builds of the same pipeline. Each runs as a process, with a model folder as its argument.

They read the same settings as a worker, and write the same scored event and public Redis keys.
"""
