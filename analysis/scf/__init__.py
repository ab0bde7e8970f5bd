"""Stress concentration in tubular joints."""
