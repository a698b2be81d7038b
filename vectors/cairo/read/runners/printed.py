"""Values that a program printed, under any runner: `[DEBUG]` lines, rows of felts, lists and structs."""

import re

from fixedpoint.formats import PRIME
from vectors.cairo.read import literals
from vectors.cairo.read.literals import MATRIX, NUMBER, ROW, ROWS, WORD, NoLiteral, read_all, read_group, row
from vectors.cairo.read.output import Layout, Value
from vectors.cairo.read.runners.scanner import Mark, Scanner

_DEBUG_LINE = rf"""(?x)\s*+\[DEBUG\](?:
    [ \t]++(?P<felt>0x[0-9a-fA-F]{{1,100}}+)(?=[ ]\('|[ \t]*+$)  # 0x79 ('y')
    | (?s:.{{0,120}}?)\s\(raw:[ ](?P<raw>{NUMBER})[ ]*+\)?       # y (raw: 121)
)"""
_MORE_LISTS = rf"(?:[ ]*+\[(?:{NUMBER}|{WORD}|[ ])*+\])++"
_CUT_LIST = rf" ?({ROW})[ \t,]*+(?:\.\.\.|…|$)"


def _read_debug_lines(scanner: Scanner, found: re.Match[str]) -> None:
    """Each line holds one felt. cairo1-run also prints the strings of `println!` that way, as ByteArrays."""
    felts, scanner.position = list[int](), found.start()
    while line := scanner.take(_DEBUG_LINE):
        felt = literals.number(line["felt"] or line["raw"])
        felts.append(felt % PRIME if felt < 0 else felt)
        literals.skip_spelling(scanner, felts[-1])
    scanner.position = max(scanner.position, found.end())
    value, strings = list[int](), list[str]()
    # A string ends one value and labels the next. The empty one ends the last value.
    for item in [*literals.with_strings(felts), ""]:
        if isinstance(item, int):
            value.append(item)
            continue
        if value and strings:
            scanner.output.printed.append(Value(value, "debug", strings[-1].strip(" \n:=")))
        elif value:
            scanner.add_printed(value, "debug", found.start())
        value = []
        strings.append(item)
    scanner.scan_within("".join(strings))


def _read_rows(scanner: Scanner, found: re.Match[str]) -> None:
    scanner.add_printed(row(scanner.take_text(ROWS)), "serde", found.start())


def _read_matrix(scanner: Scanner, found: re.Match[str]) -> None:
    """Giza's service gives the result without the words before it. A classifier's labels come first."""
    scanner.add_printed(read_all(found[0]), "nested", found.start())


def _read_brackets(scanner: Scanner, found: re.Match[str]) -> None:
    """A list, tuple or struct, unless the brackets belong to a label."""
    start, is_list = found.start(), found[0] == "["
    follows_name = re.match(r"[\w\]]", scanner.text[start - 1 : start])
    is_hex, is_numbering = scanner.peek(r"""\s*+["']?0[xX]"""), not is_list and scanner.peek(r"\d++\) ++\w")
    try:
        items = read_group(scanner, found[0][-1])
        if follows_name and scanner.peek(r"\["):  # y[0][1]
            return
        if "," not in scanner.text[start : scanner.position]:  # Giza's [shape] [data]
            items += read_all(scanner.take_text(_MORE_LISTS))
    except NoLiteral:
        scanner.position = found.end()
        if is_list and (cut := scanner.take(_CUT_LIST)):
            scanner.add_printed(row(cut[1]), "cut", start)
        return
    is_felts = is_list and len(items) == 1 and {*map(type, items[0])} <= {int}
    is_subscript = is_felts and len(items[0]) == 1 and follows_name  # y[0]
    is_named_after = is_felts and len(items[0]) > 1 and scanner.peek(r"[ \t]*+[=:][ \t]*+[A-Za-z]")  # [1, 2] = y
    if is_subscript or is_numbering or (scanner.peek(r"[ \t]*+[=:]") and not is_named_after):
        return
    value = items[0] if is_felts else items
    if value and str not in map(type, value):
        layout: Layout = "nested" if not is_felts else "contract" if is_hex else "serde"
        scanner.add_printed(value, layout, start)
    scanner.label_start = scanner.position


MARKS = [
    Mark(r"\[DEBUG\](?=[ \t])", _read_debug_lines),
    Mark(rf"^[ \t]*+(?={ROW}[ \t,]*+$)", _read_rows),
    Mark(rf"(?:\[[0-9 ]*+\] ?)?{MATRIX}", _read_matrix),
    Mark(
        r"(?<!array!)(?:OrderedDict\(|\[|\{|\((?=[\[{]|OrderedDict|[-\w]++,\))|^\()",
        _read_brackets,
        may_be_in_label=True,
    ),
]
