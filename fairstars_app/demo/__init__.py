"""The whole system on throw-away servers. `sample.jsonl` is model-written: no real reviews."""
