"""`python -m mbay_core` is the `mbay` command, in the form that torchrun starts."""

from mbay_app.cli.main import main

if __name__ == "__main__":
    main()
