"""Hysteresis models behind one interface."""
