"""Runs each scenario with each of its kinds of worker."""

import re

import pytest

from . import scenario as scenarios
from .cast import Cast
from .kinds import Kind
from .sites import Nodes, site_for


@pytest.fixture(scope="session")
def shared_site(clients, tmp_path_factory):
    with Nodes(tmp_path_factory.mktemp("site"), clients) as site:
        yield site


@pytest.fixture(scope="session")
def played():
    """For each scenario, the outcome of each kind."""
    return {}


def play(scenario, request):
    """With all the kinds that this run has selected for it."""
    selected = [item.callspec.params for item in request.session.items
                if getattr(item, "function", None) is test_scenario]
    fixture = request.getfixturevalue
    kinds = [Kind(each["kind"], fixture("clients"))
             for each in selected if each["scenario"] is scenario]
    with site_for(scenario, fixture("tmp_path"), fixture) as site:
        return Cast(site, kinds, fixture("tmp_path")).play(scenario.story)


@pytest.mark.parametrize("kind, scenario", [
    pytest.param(kind, each, id=f"{kind}-{re.sub(r'[^a-zA-Z0-9]+', '_', each.title)}",
                 marks=pytest.mark.xdist_group(f"workers-{number}"))
    for number, each in enumerate(scenarios.load()) for kind in each.kinds])
def test_scenario(kind, scenario, played, request):
    """The first test of a scenario plays it, and the others only report."""
    if scenario not in played:
        played[scenario] = play(scenario, request)
    played[scenario][kind].result()
