"""This package turns the operations of an OpenAPI document into custom tools."""
