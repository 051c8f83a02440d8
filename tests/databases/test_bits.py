"""A bit string is compared by its bits, whatever the other side holds them as."""

import pytest

import tieout


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("mariadb bits", "postgresql bits"),
        ("mariadb bits", "postgresql bytes"),
        ("mariadb bits", "postgresql digits"),
        ("mariadb bits", "postgresql decimals"),
        ("mariadb bits", "mariadb digits"),
        ("postgresql bits", "postgresql number"),
        ("postgresql bits", "mariadb bytes"),
        ("postgresql bits", "mariadb digits"),
    ],
)
def test_a_bit_string_is_its_bits(source, target, load):
    def table(name, numbers):
        engine, form = name.split()
        blob = ("bytea", r"'\x{:04x}'") if engine == "postgresql" else ("blob", "x'{:04x}'")
        type, literal = {
            "bits": ("bit(10)", "B'{:010b}'"),
            "bytes": blob,
            "digits": ("text", "'{:010b}'"),
            "decimals": ("text", "'{}'"),
            "number": ("int", "{}"),
        }[form]
        rows = ", ".join(f"({n}, {literal.format(number)})" for n, number in enumerate(numbers))
        return f"{load(engine, f'create table t (id int, f {type}); insert into t values {rows}, (9, null)')}#t"

    # The last three would be equal if bits were read as decimal or hex digits.
    ours, theirs = table(source, [0, 5, 1023, 2, 10, 10]), table(target, [0, 5, 1023, 10, 2, 16])
    for sides in ((ours, theirs), (theirs, ours)):
        (check,) = tieout.diff(*sides, key=["id"]).to_dict()["checks"]
        assert (check["matched"], check["changed"]) == (4, 3)
