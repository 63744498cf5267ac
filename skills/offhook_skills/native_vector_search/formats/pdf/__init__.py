"""This package reads PDF, whose structure shows only in where its text stands and in its type."""

from offhook_skills.native_vector_search.formats.pdf.document import read_pdf

__all__ = ["read_pdf"]
