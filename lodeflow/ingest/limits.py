"""Input past these limits is refused quickly. They stand far above what shops export."""

LINE_BYTES = 1_000_000
COLUMNS = 20_000
NESTING = 20
WORKBOOK_BYTES = 1_000_000_000  # unpacked
DENSE_CELLS = 100_000_000  # of a sheet or a LIBSVM file, both of which are held whole
ROWS_ABOVE_HEADER = 50
