class InputError(ValueError):
    """Something the user can mend. The message is a whole sentence that names the cause."""
