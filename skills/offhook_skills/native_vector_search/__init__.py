"""This skill answers questions from the operator's own documents."""

from offhook_skills.native_vector_search.skill import NativeVectorSearch

__all__ = ["NativeVectorSearch"]
