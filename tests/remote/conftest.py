import json
import time

import pytest

from tests.remote.mock_vault import API_KEY, EMAIL, ORG, TOKEN, MockVault


def sign_in(home, vault, name="team", **changes):
    """Make `vault` the default environment, with the files that 0.19.0 would have written."""
    state = home / ".kemory"
    state.mkdir(mode=0o700, exist_ok=True)
    issuer = f"{vault.url}/realms/test"
    profile = {"kemory_url": vault.url, "issuer": issuer, "dashboard_url": f"{vault.url}/app"}
    profiles = {name: profile | {"server_name": f"kemory-{name}"}}
    (state / "environments.json").write_text(json.dumps(profiles))
    (state / "default-env").write_text(name)
    credentials = {
        "access_token": TOKEN,
        "active_org_id": ORG,
        "client_id": "kemory-cli",
        "email": EMAIL,
        "env": name,
        "expires_at": time.time() + 3600,
        "issuer": issuer,
        "kemory_url": vault.url,
        "org_id": ORG,
        "refresh_token": "test-refresh-token",
        "version": 2,
    }
    if vault.community:
        credentials |= {"access_token": API_KEY, "issuer": "local", "client_id": "local"}
        credentials |= {"refresh_token": "", "email": "", "active_org_id": ""}
    (state / f"credentials-{name}").touch(mode=0o600)
    (state / f"credentials-{name}").write_text(json.dumps(credentials | changes))


@pytest.fixture
def vault(home):
    """A hosted vault, signed in to as the environment `team`."""
    with MockVault() as vault:
        sign_in(home, vault)
        yield vault


@pytest.fixture
def community(home):
    """A community server, with its key saved for the environment `team`."""
    with MockVault(community=True) as vault:
        sign_in(home, vault)
        yield vault
