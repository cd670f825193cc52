"""The lakes that a test can run on. A kind is a format and then its traits: "iceberg jdbc"."""

import pytest

from .iceberg import IcebergLake
from .paimon import PaimonLake

FORMATS = {"iceberg": IcebergLake, "paimon": PaimonLake}


def sink_settings(kind):
    name, *traits = kind.split()
    settings = dict(FORMATS[name].SETTINGS)
    for trait in traits:
        settings |= FORMATS[name].TRAITS[trait]
    return settings


def table_properties(options):
    """The sink settings that give new tables these options."""
    return {f"table.properties.{name}": value for name, value in options.items()}


def lakes(*kinds, slow=()):
    """Runs a test on these kinds of lake, and under --all on the slow ones too."""
    return pytest.mark.parametrize(
        "lake_kind", [*kinds, *(pytest.param(kind, marks=pytest.mark.slow) for kind in slow)]
    )


iceberg_only = lakes("iceberg")
paimon_only = lakes("paimon")
both_lakes = lakes("iceberg", "paimon")
# The four ways in which a changed row replaces the old one.
every_way_of_writing = lakes("iceberg", "iceberg equality", "paimon fixed", "paimon dynamic")
