import dataclasses
import pkgutil

import pytest

from tieout.suite.files import FileOptions
from tieout.suite.formats import FORMATS, Format, takes_key


def test_a_format_inherits_nothing():
    assert all(field.default is field.default_factory is dataclasses.MISSING for field in dataclasses.fields(Format))


def test_each_record_has_a_reader_and_suffixes_of_its_own():
    assert all(callable(pkgutil.resolve_name(format.reader)) for format in FORMATS.values())
    suffixes = [suffix for format in FORMATS.values() for suffix in format.suffixes]
    assert len(suffixes) == len(set(suffixes))


def test_the_formats_take_every_key_and_no_other():
    assert {key for format in FORMATS.values() for key in format.keys} == set(FileOptions.model_fields)


@pytest.mark.parametrize(
    ("file", "key", "options", "takes"),
    [
        ("A.XLSX.gz", "sheet", {}, True),
        ("a.dat", "sheet", {}, False),
        ("a.dat", "sheet", {"format": "excel"}, True),
        ("a.csv", "layout", {}, True),
        ("a.csv", "delimiter", {"layout": {"id": "1-2"}}, False),
    ],
)
def test_which_keys_a_file_takes(file, key, options, takes):
    assert takes_key(file, key, options) is takes
