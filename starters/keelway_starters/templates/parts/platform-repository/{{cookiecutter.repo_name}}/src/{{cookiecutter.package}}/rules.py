"""The company's own rules for `keelway check`."""

from keelway_policies.findings import Finding, Severity
from keelway_policies.rules.registry import rule


@rule("{{ cookiecutter.company }}-no-excel", severity=Severity.ERROR)
def no_excel(project, policy):
    """No data is kept in a spreadsheet.

    A spreadsheet does not keep the types of its columns.
    """
    for dataset in project.datasets:
        if dataset.type == "pandas.ExcelDataset":
            message = f"'{dataset.name}' is a spreadsheet."
            yield Finding(dataset.position, message, "Use Parquet.", subject=dataset.name)
