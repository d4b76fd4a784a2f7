"""Score reviews, and read bias-adjusted ratings."""
