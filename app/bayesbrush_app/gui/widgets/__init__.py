"""Small widgets and dialogs that know nothing of the open work."""
