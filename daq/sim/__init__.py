"""A simulated rig and specimen behind the driver interfaces."""
