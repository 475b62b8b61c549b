"""Builds the downloads for Windows and Linux, on Linux. It is no part of the program itself."""
