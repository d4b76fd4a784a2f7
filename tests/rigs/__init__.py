"""Servers, workers and data that tests share."""
