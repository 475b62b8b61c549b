"""Maps, pictures and tables as files."""
