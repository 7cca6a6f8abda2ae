"""Prints tables row by row, so that a long run shows its results as they come."""


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells), "|", flush=True)


def table(title: str, *columns: str, text_columns: int = 1) -> None:
    """Starts a table. The columns after the first `text_columns` hold numbers."""
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * text_columns, *["--:"] * (len(columns) - text_columns))
