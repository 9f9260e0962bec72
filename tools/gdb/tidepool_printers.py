"""Teaches gdb to print Tidepool's rows, handles and results.

Load it with `source tidepool_printers.py`. It only reads memory, so it
works on a core file too.
"""
import re
from typing import (Any, Callable, Dict, Iterator, List, Optional, Tuple,
                    Union, cast)

import gdb

Shown = Union[str, gdb.Value]
Children = List[Tuple[str, Shown]]

# A column's member, position, offset in a record, offset and stride.
COLUMN = re.compile(
    r"Column<&[\w:]+::(\w+), (\d+)\w*, \d+\w*, (\d+)\w*, (\d+)")
TEXT_CELL_BYTES = 16
MOST_ELEMENTS = 200


class Printer:
    def __init__(self, text: Shown) -> None:
        self._text = text

    def to_string(self) -> Shown:
        return self._text


class Parent(Printer):
    def __init__(self, text: Shown, children: Children) -> None:
        super().__init__(text)
        self._children = children

    def children(self) -> Iterator[Tuple[str, Shown]]:
        return iter(self._children)


def read(address: int, kind: gdb.Type) -> gdb.Value:
    return gdb.Value(address).cast(kind.pointer()).dereference()


def read_named(address: int, name: str) -> int:
    return int(read(address, gdb.lookup_type(name)))


def read_pointer(address: int) -> int:
    return int(read(address, gdb.lookup_type("char").pointer()))


def name_of(kind: gdb.Type) -> str:
    return kind.strip_typedefs().unqualified().name or ""


def quoted(address: int, size: int) -> str:
    data = gdb.selected_inferior().read_memory(address, size) if size else b""
    return '"' + bytes(data).decode(errors="replace") + '"'


def read_cell(address: int, member: gdb.Type) -> Shown:
    """A table holds text and lists as a size and an address."""
    name = name_of(member)
    if re.match(r"tidepool::Nullable<std::(\w+::)?(basic_string|vector)",
                name):
        if not read_named(address + TEXT_CELL_BYTES, "bool"):
            return "null"
        inner = member.strip_typedefs().template_argument(0)
        return read_cell(address, inner)
    if not re.match(r"std::(\w+::)?(basic_string|vector)<", name):
        return read(address, member)
    size = read_named(address, "unsigned int")
    data = read_pointer(address + 8)
    if "basic_string<" in name.split(",")[0]:
        return quoted(data, min(size, MOST_ELEMENTS))
    element = member.strip_typedefs().template_argument(0)
    count = min(size // element.sizeof, MOST_ELEMENTS)
    return read(data, element.array(count - 1)) if count else "{}"


def print_row(value: gdb.Value) -> Printer:
    """A row of generated code. On vectors, it is that of the first lane."""
    kind = value.type.strip_typedefs()
    row = kind.template_argument(0)
    reference = name_of(kind.template_argument(1))
    block, index = int(value["block"]), int(value["index"])
    title = name_of(row).split("::")[-1]
    if not block:
        return Printer(f"no {title}")
    types = {field.name: field.type for field in row.fields()}
    cells: Children = []
    for member, position, offset, stride in COLUMN.findall(name_of(kind)):
        start = block + int(offset)
        if kind.template_argument(3):
            width = value["block"].type.sizeof
            start = read_pointer(block + int(position) * width)
        address = start + index * int(stride)
        cells.append((member, read_cell(address, types[member])))
    number = f" {int(value['id'])}" if int(value["id"]) else ""
    lanes = " (the first lane)" if reference.endswith("LaneRow") else ""
    return Parent(title + number + lanes, cells)


def print_reference(value: gdb.Value) -> Printer:
    """What `each` and `find` give a game."""
    cells: Children = []
    for field in value.type.strip_typedefs().fields():
        cell = value[field]
        if cell.type.strip_typedefs().code == gdb.TYPE_CODE_REF:
            cell = cell.referenced_value()
        cells.append((field.name or "", cell))
    traits = name_of(value.type).split(">::Ref<")[0]
    return Parent(re.split("[:>]", traits)[-1], cells)


def print_found(value: gdb.Value) -> Printer:
    row = value["row_"]
    return Printer(f"row {int(row['id'])}" if int(row["block"]) else "no row")


def print_guarded(value: gdb.Value) -> Printer:
    member = value.type.strip_typedefs().template_argument(0)
    return Printer(read_cell(int(value["address_"]["cell"]), member))


def print_handle(value: gdb.Value) -> Printer:
    number, generation = int(value["id"]), int(value["generation"])
    domain = name_of(value.type)[:-1].split("<")[1].split("::")[-1]
    if number == 0:
        return Printer("none")
    if number >= 1 << 31:
        return Printer(f"a provisional {domain}")
    return Printer(f"{domain} {number}:{generation}")


def print_status(value: gdb.Value) -> Printer:
    """The library may have no debug information, so this knows the layout."""
    failure = int(value["failure_"])
    if not failure:
        return Printer("ok")
    text = gdb.lookup_type("std::string")
    code = str(read(failure, gdb.lookup_type("tidepool::Code")))
    message = read(failure + text.alignof, text)
    return Printer(f"{code.split('::')[-1]}: {message}")


def print_result(value: gdb.Value) -> Printer:
    return Printer(value["value_" if value["has_value_"] else "status_"])


def print_nullable(value: gdb.Value) -> Printer:
    return Printer(value["value_"] if value["has_value_"] else "null")


def print_inline_string(value: gdb.Value) -> Printer:
    size = int(value["size_"])
    return Printer(f'"{value["bytes_"].string("utf-8", "replace", size)}"')


def print_scaled(value: gdb.Value) -> Printer:
    kind = value.type.strip_typedefs()
    one = int(cast(gdb.Value, kind.template_argument(1)))
    return Printer(str(int(value["count_"]) / one))


PRINTERS: Dict[str, Callable[[gdb.Value], Printer]] = {
    r"detail::TypedRow<.*>": print_row,
    r"detail::TableTraits<[\w:]+>::Ref<.*>": print_reference,
    r"Found<.*>": print_found,
    r"Guarded(Sequence)?<.*>": print_guarded,
    r"Handle<.*>": print_handle,
    r"Status": print_status,
    r"Result<.*>": print_result,
    r"Nullable<.*>": print_nullable,
    r"InlineString<.*>": print_inline_string,
    r"Scaled<.*>": print_scaled,
}


def find_printer(value: gdb.Value) -> Optional[Printer]:
    name = name_of(value.type)
    for pattern, make in PRINTERS.items():
        if re.fullmatch("tidepool::" + pattern, name):
            return make(value)
    return None


# The type stubs do not know that to_string() may give a value.
gdb.pretty_printers.append(cast(Any, find_printer))
