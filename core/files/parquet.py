"""Read Parquet files."""

from collections.abc import Iterator
from pathlib import Path

from langgap.core.errors import InputError
from langgap.core.files.columns import Columns
from langgap.core.files.rows import Row, is_blank
from langgap.core.files.text import check_size, open_file

# A value that is stored once may fill every row, so the size is checked as batches unpack.
_BATCH_ROWS = 64


def read_parquet(path: Path, columns: Columns) -> Iterator[Row]:
    """Yield the wanted cells of each row that is not empty."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open_file(path) as file:
        try:
            table = pq.ParquetFile(file)
            header = table.schema_arrow.names
            names = {name: header[at] for name, at in columns.positions(header, str(path)).items()}
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            check_size(path, sum(group.total_byte_size for group in groups))
            number = n_bytes = 0
            for batch in table.iter_batches(_BATCH_ROWS, columns=list(names.values())):
                n_bytes += batch.nbytes
                check_size(path, n_bytes)
                for record in batch.to_pylist():
                    number += 1
                    if not all(map(is_blank, record.values())):
                        cells = {name: record[stored] for name, stored in names.items()}
                        yield Row(path, f"row {number}", cells)
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(
                f"{path} is damaged, or is not a Parquet file ({error}). Export it again."
            ) from error
