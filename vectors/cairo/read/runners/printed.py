"""Values that a program printed, under any runner: `[DEBUG]` lines, rows of felts, lists and structs."""

import re

from fixedpoint.formats import PRIME
from vectors.cairo.read import literals
from vectors.cairo.read.literals import NUMBER, ROW, WORD, NoLiteral, read_all, read_literal, read_rows
from vectors.cairo.read.output import Layout, Value
from vectors.cairo.read.runners.scanner import Mark, Scanner

_debug_felt = re.compile(
    rf"""\s*+\[DEBUG\](?:
        [ \t]++(?P<felt>0x[0-9a-fA-F]{{1,100}}+)(?=[ ]\('|[ \t]*+$)  # 0x79 ('y')
        | (?s:.{{0,120}}?)\s\(raw:[ ](?P<raw>{NUMBER})[ ]*+\)?       # y (raw: 121)
    )""",
    re.MULTILINE | re.VERBOSE,
).match
_more_lists = re.compile(rf"(?:[ ]*+\[(?:{NUMBER}|{WORD}|[ ])*+\])++").match
_cut_list = re.compile(rf"\[ ?(?P<felts>{ROW})[ \t,]*+(?:\.\.\.|…|$)", re.MULTILINE).match
_is_hex_list = re.compile(r"""\[\s*+["']?0[xX]""").match
_ends_label = re.compile(r"[ \t]*+[=:]").match
_precedes_name = re.compile(r"[ \t]*+[=:][ \t]*+[A-Za-z]").match
_follows_name = re.compile(r"(?<=[\w\]])").match
_is_numbering = re.compile(r"\(\d++\) ++\w").match


def _read_debug_lines(scanner: Scanner, found: re.Match[str]) -> int:
    """Each line holds one felt. cairo1-run also prints the strings of `println!` that way, as ByteArrays."""
    felts, end = list[int](), found.start()
    while line := _debug_felt(scanner.text, end):
        felt = literals.number(line["felt"] or line["raw"])
        felts.append(felt % PRIME if felt < 0 else felt)
        end = literals.skip_text(scanner.text, line.end(), felts[-1])
    label, value, strings = scanner.label_before(found.start()), list[int](), list[str]()
    # A string ends one value and labels the next. The empty one ends the last value.
    for item in [*literals.with_strings(felts), ""]:
        if isinstance(item, int):
            value.append(item)
            continue
        if value:
            scanner.output.printed.append(Value(value, "debug", strings[-1].strip(" \n:=") if strings else label))
            value = []
        strings.append(item)
    scanner.scan_within("".join(strings))
    return max(end, found.end())


def _read_rows(scanner: Scanner, found: re.Match[str]) -> int:
    felts, end = read_rows(scanner.text, found.start())
    scanner.output.printed.append(Value(felts, "serde", scanner.label_before(found.start())))
    return end


def _read_brackets(scanner: Scanner, found: re.Match[str]) -> int:
    """A list, tuple or struct, unless the brackets belong to a label."""
    text, start = scanner.text, found.start()
    try:
        items, end = read_literal(text, start)
        if _follows_name(text, start) and text.startswith("[", end):  # y[0][1]
            return end
        if "," not in text[start:end] and (more := _more_lists(text, end)):  # Giza's [shape] [data]
            items, end = items + read_all(more[0]), more.end()
    except NoLiteral:
        if not (cut := _cut_list(text, start)):
            return found.end()
        scanner.output.printed.append(Value(literals.row(cut["felts"]), "cut", scanner.label_before(start)))
        return cut.end()
    is_felts = found[0] == "[" and len(items) == 1 and {*map(type, items[0])} <= {int}
    is_subscript = is_felts and len(items[0]) == 1 and _follows_name(text, start)  # y[0]
    is_named_after = is_felts and len(items[0]) > 1 and _precedes_name(text, end)  # [1, 2] = y
    if is_subscript or (_ends_label(text, end) and not is_named_after) or _is_numbering(text, start):
        return end
    value = items[0] if is_felts else items
    if value and str not in map(type, value):
        layout: Layout = "nested" if not is_felts else "contract" if _is_hex_list(text, start) else "serde"
        scanner.output.printed.append(Value(value, layout, scanner.label_before(start)))
    scanner.label_start = end
    return end


MARKS = [
    Mark(r"\[DEBUG\](?=[ \t])", _read_debug_lines),
    Mark(rf"^[ \t]*+(?={ROW}[ \t,]*+$)", _read_rows),
    Mark(
        r"(?<!array!)(?:OrderedDict(?=\()|\[|\{|\((?=[\[{]|OrderedDict|[-\w]++,\))|^\()",
        _read_brackets,
        may_be_in_label=True,
    ),
]
