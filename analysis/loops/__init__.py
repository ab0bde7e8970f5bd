"""Cycles and what they measure."""
