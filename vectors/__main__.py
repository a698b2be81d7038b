"""`python -m vectors` is `fpvec`."""

from vectors.cli import main

if __name__ == "__main__":
    main()
