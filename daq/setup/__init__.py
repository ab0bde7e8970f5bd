"""Descriptions of rig, specimen and protocol: validated, frozen, read from TOML."""
