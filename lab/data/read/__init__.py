"""The one reader of tables, prices, trials and returns.

`read_table` finds the table in a file and leaves its cells as text. `parse_numbers` and `parse_times` then
read a column, with the options that `as_written` gives, or name the line that stops them.
`infer_numbers` converts every column that is all numbers.
"""

from lab.data.read.frame import Source, read_table, source_name
from lab.data.read.names import find_column, match_column, name_key
from lab.data.read.numbers import infer_numbers, parse_numbers
from lab.data.read.options import ReadOptions
from lab.data.read.reading import Reading, as_written
from lab.data.read.times import parse_times

__all__ = [
    "ReadOptions",
    "Reading",
    "Source",
    "as_written",
    "find_column",
    "infer_numbers",
    "match_column",
    "name_key",
    "parse_numbers",
    "parse_times",
    "read_table",
    "source_name",
]
