"""One set of figures for the window, the report and the GIF. matplotlib loads when the first is drawn."""
