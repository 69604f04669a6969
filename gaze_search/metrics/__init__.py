"""Measures that the search benchmark and PCS share."""
