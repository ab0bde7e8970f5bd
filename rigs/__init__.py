"""Example rigs."""
