"""`fpvec ops`."""

from vectors.cases.coverage import coverage_table, operators
from vectors.cli.app import AsJson, app, print_json
from vectors.cli.generating import OperatorNames


@app.command("ops")
def list_operators(ops: OperatorNames = None, as_json: AsJson = False) -> None:
    """Show which operator works for which type."""
    rows = operators(*ops or ())
    if as_json:
        print_json({"operators": rows})
    else:
        print(coverage_table(rows))
