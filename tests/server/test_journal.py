"""The journal's own tests, run again on our server."""

import pytest

from tests.journal.conftest import agent, repo  # noqa: F401
from tests.journal.test_journal import (  # noqa: F401
    test_a_common_failure_does_not_bury_the_exact_one,
    test_goals_decisions_review_and_calibration,
    test_links_go_both_ways_and_entries_go_stale,
    test_risk_follows_dependencies_round_a_cycle,
    test_the_hook_hands_over_a_known_fix_and_is_otherwise_silent,
    test_the_latest_handoff_leads_the_brief,
)
from tests.server.test_as_embedded import on_the_server  # noqa: F401

pytestmark = pytest.mark.real
