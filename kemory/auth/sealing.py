"""Encrypting the long-lived secret in a credentials file, under a key in the OS keyring."""

from kemory.auth import account, credentials, os_keyring
from kemory.auth.credentials import Credentials
from kemory.auth.environments import Environment
from kemory.errors import SignedOut


def seal(plain: Credentials) -> Credentials:
    """The encrypted form. Raises Unavailable without a working keyring."""
    sealed = _encrypt(os_keyring.key_or_new(), plain.plain_secret)
    fields = plain.fields | {"version": credentials.SEALED, "sealed": sealed}
    del fields["refresh_token"]
    if plain.is_key:
        fields |= {"access_token": "", "fingerprint": account.fingerprint(plain.plain_secret)}
    return Credentials(fields)


def secret(environment: Environment, saved: Credentials) -> str:
    """The API key or the refresh token."""
    if not saved.is_sealed:
        return saved.plain_secret
    from cryptography.fernet import Fernet, InvalidToken

    for reread in (False, True):  # The keyring may have been reset since this process read it.
        try:
            return Fernet(os_keyring.key(reread=reread)).decrypt(saved["sealed"]).decode()
        except InvalidToken, ValueError:
            continue
    raise SignedOut(
        f"The keyring no longer has the key to your sign-in. Run `{environment.login_command}`."
    )


def with_refresh_token(saved: Credentials, token: str) -> Credentials:
    """Keeps the file's form. Once `secret` has worked, this does not wait for the keyring."""
    if saved.is_sealed:
        return saved.changed(sealed=_encrypt(os_keyring.key(), token))
    return saved.changed(refresh_token=token)


def _encrypt(key: str, text: str) -> str:
    from cryptography.fernet import Fernet

    return Fernet(key).encrypt(text.encode()).decode()
