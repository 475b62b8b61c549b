"""`python -m bayesbrush_app`, which is how the installed programs start."""

from bayesbrush_app.cli.main import main

if __name__ == "__main__":
    main()
