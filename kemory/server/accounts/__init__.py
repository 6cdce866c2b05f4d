"""Who may use a server: users, organisations, teams, API keys and single sign-on."""

from kemory.server.accounts.authenticator import Authenticator
from kemory.server.accounts.users import add_user

__all__ = ["Authenticator", "add_user"]
