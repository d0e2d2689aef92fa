"""The GLACIER network and its file format. Start at `glacier.py`."""
