"""Files to documents and parallel text, tables to files, and folders that survive a crash."""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_core.io.corpus import (
        NO_ANSWER,
        NO_TEXT,
        QUESTION,
        STOCK,
        Corpus,
        Layout,
        Log,
        Question,
        concatenate,
        free_name,
        label_key,
        value_codes,
    )
    from mbay_core.io.limits import MEGABYTE, UPLOAD_BYTES
    from mbay_core.io.options import (
        DELIMITERS,
        ENCODINGS,
        DateOrder,
        FolderRole,
        Quotes,
        ReadOptions,
        TextFiles,
        TextUnit,
    )
    from mbay_core.io.read import iter_corpus, read_all, read_corpus
    from mbay_core.io.sources import Upload
    from mbay_core.io.storage import (
        MANIFEST,
        Bundle,
        Store,
        check_can_write,
        check_version,
        data_files,
        patiently,
        replacing,
        write_atomically,
    )
    from mbay_core.io.tables.roles import find_column
    from mbay_core.io.write import (
        EXCEL_CELL,
        EXCEL_ROWS,
        check_table_path,
        csv_bytes,
        write_cell,
        write_chunks,
        write_table,
        xlsx_bytes,
    )
    from mbay_core.io.zones import OFFSET, as_timedelta
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
