"""This module lets `python -m offhook` run the command."""

from offhook.cli import main

main()
