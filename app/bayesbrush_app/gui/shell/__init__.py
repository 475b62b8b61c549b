"""The main window, its menus and where the panels sit."""
