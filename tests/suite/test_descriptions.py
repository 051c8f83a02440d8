"""The manual's reference is generated from these descriptions, so none may be missing."""

import click
import pytest

from tieout.cli import COMMANDS, tieout
from tieout.suite.alerts import AlertSpec
from tieout.suite.freshness import FreshnessSpec, StageSpec, WatermarkSpec
from tieout.suite.load import Settings
from tieout.suite.profile import ProfileSpec
from tieout.suite.services import SERVICES
from tieout.suite.sources import ConnectionSpec, DatasetSpec

MODELS = [Settings, ConnectionSpec, DatasetSpec, AlertSpec, ProfileSpec, FreshnessSpec, StageSpec, WatermarkSpec]


@pytest.mark.parametrize("model", [*MODELS, *SERVICES.values()])
def test_every_key_has_a_description(model):
    assert [name for name, field in model.model_fields.items() if not field.description] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_has_help(name):
    command = tieout.get_command(click.Context(tieout), name)
    assert [flag.name for flag in command.params if isinstance(flag, click.Option) and not flag.help] == []
