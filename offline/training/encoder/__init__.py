"""Fine-tune a pretrained encoder, and fit how it corrects the fast tier. Only this needs torch."""
