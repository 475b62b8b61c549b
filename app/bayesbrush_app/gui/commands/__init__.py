"""What the File menu does."""
