"""The document a user edits. Every part is immutable, so a snapshot costs nothing."""
