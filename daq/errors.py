"""The errors that users read."""


class UserError(Exception):
    """A mistake that the user can put right. The message names the file, the place and the remedy."""


class DeviceError(UserError):
    """An instrument is missing, refuses a setting or has failed."""
