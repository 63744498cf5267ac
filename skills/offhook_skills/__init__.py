"""This package holds the built-in skills. They use only the public API, as anyone's would."""
