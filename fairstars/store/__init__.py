"""Ratings and biases in Redis: `writer` changes them, `queries` reads them, `audit` checks them."""
