"""Other tools' files, in and out: one folder a format, with its reader and its writer.

Private: any of it may change. The public names are in `demoforge`.
"""

__all__: list[str] = []
