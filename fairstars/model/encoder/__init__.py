"""The encoder tier: a fine-tuned transformer that corrects the fast tier's predictions."""
