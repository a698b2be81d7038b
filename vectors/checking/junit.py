"""A check's verdicts as JUnit XML, which CI systems display."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from xml.sax.saxutils import escape, quoteattr

from vectors.checking.checker import Watcher
from vectors.checking.findings import AGREED, Finding
from vectors.support.drafts import replacing
from vectors.support.text import printable

_OPENING = '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="fpvec check"'


@contextmanager
def junit_report(path: str | os.PathLike[str], *, force: bool = False) -> Iterator[Watcher]:
    """A watcher for `check`. The file is written when the block ends, with a test for each case.

    A mismatch is a failure. Every other finding is an error and not a skip, since CI would show a skip as green.
    So is an exception that ends the check. An earlier report goes at once, in case this process is killed.
    """
    file, counts, failure = Path(path), Counter[str](), None
    # A mismatch is explained only at the end, so it waits with its place in the body.
    mismatches: list[tuple[int, Finding]] = []
    # The counts stand first, so the tests wait in a spool. There may be too many to keep in memory.
    with replacing(file, force=force, is_ours=_is_ours) as stream, SpooledTemporaryFile(1 << 22) as body:
        if file.exists() and _is_ours(file):
            file.unlink()

        def watch(seen: Finding) -> None:
            counts[_tag(seen)] += 1
            if seen.status == "mismatch":
                mismatches.append((body.tell(), seen))
            else:
                body.write(_test(seen).encode())

        try:
            yield watch
        except Exception as error:
            failure = error
            watch(Finding("missing", "the rest of the check", reason=str(error) or type(error).__name__))
        totals = f'tests="{counts.total()}" failures="{counts["failure"]}" errors="{counts["error"]}"'
        stream.write(f'{_OPENING} {totals}>\n<testsuite name="vectors" {totals} skipped="0">\n'.encode())
        body.seek(0)
        for place, seen in mismatches:
            stream.write(body.read(place - body.tell()) + _test(seen).encode())
        shutil.copyfileobj(body, stream)
        stream.write(b"</testsuite>\n</testsuites>\n")
    if failure:
        raise failure


def _tag(seen: Finding) -> str:
    if seen.status in AGREED:
        return ""
    return "failure" if seen.status == "mismatch" else "error"


def _test(seen: Finding) -> str:
    name = printable(seen.id)  # XML cannot hold control characters, even escaped.
    if seen.status in ("repeated", "disputed"):
        name += f" {seen.status}"  # Its case has a test too, and CI merges namesakes.
    group = f"{seen.op}.{seen.dtype}" if seen.op else "answers"
    opening = f"<testcase classname={quoteattr(group)} name={quoteattr(name)}"
    if not (tag := _tag(seen)):
        return f"{opening}/>\n"
    details = f'<{tag} type="{seen.status}" message={quoteattr(seen.summary)}>{escape(str(seen))}</{tag}>'
    return f"{opening}>{details}</testcase>\n"


def _is_ours(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(_OPENING)) == _OPENING.encode()
