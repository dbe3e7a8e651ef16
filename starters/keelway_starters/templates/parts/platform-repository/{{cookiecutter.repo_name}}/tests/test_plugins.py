import logging
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from {{ cookiecutter.package }}.contracts import Customer
from {{ cookiecutter.package }}.hooks import Audit
from {{ cookiecutter.package }}.rules import no_excel


def test_the_audit_names_the_team_and_the_dataset(caplog):
    with caplog.at_level(logging.INFO):
        Audit(team="churn").after_dataset_saved("scores")

    assert caplog.messages == ["audit: churn wrote scores"]


def test_only_spreadsheets_are_reported():
    types = {"budget": "pandas.ExcelDataset", "orders": "pandas.ParquetDataset"}
    datasets = [SimpleNamespace(name=name, type=types[name], position=None) for name in types]

    findings = no_excel.check(SimpleNamespace(datasets=datasets), None)

    assert [finding.subject for finding in findings] == ["budget"]


def test_a_customer_needs_a_country_code():
    assert Customer(customer_id=7, country="NL").country == "NL"
    with pytest.raises(ValidationError, match="country"):
        Customer(customer_id=7, country="Netherlands")
