"""This package reads each kind of file into one model of headings, paragraphs and tables."""
