"""A model as the user names it, and the one way to send it anything."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kemory import config, extras, redaction, text
from kemory.auth import urls
from kemory.errors import KemoryError, UsageError
from kemory.toolsets.models.providers import LEVELS, PROVIDERS
from kemory.toolsets.models.replies import Message, Reply

SETTING, URL_SETTING = "model", "model-base-url"
OTHER_KEY = "KEMORY_MODEL_API_KEY"  # For any address but a provider's own.
_LONGEST_SPEC = 200


class MissingKey(KemoryError):
    code = "missing_key"


@dataclass(frozen=True)
class Model:
    provider: str
    name: str
    thinking: str
    url: str
    key_advice: str = ""  # Added to the error for a missing key.

    @classmethod
    def parse(cls, spec: str, base_url: str | None = None) -> Model:
        """From `provider:model[:thinking]`. A last part that is no level belongs to the name."""
        provider, _, name = spec.strip().partition(":")
        provider = provider.lower()
        rest, colon, last = name.rpartition(":")
        thinking = last.lower() if colon and last.lower() in (*LEVELS, "default") else ""
        name = rest if thinking else name
        is_plain = name.isprintable() and " " not in name and len(spec) <= _LONGEST_SPEC
        if provider not in PROVIDERS or not name or not is_plain:
            raise UsageError(
                f"{text.one_line(redaction.redact(spec), 60)!r} is not provider:model[:thinking], "
                f"such as ollama:qwen3:8b. The providers are: {', '.join(PROVIDERS)}."
            )
        if ":" in name and not base_url and not PROVIDERS[provider].has_colons_in_names:
            raise UsageError(f"{last!r} is no level of thinking. There are: {', '.join(LEVELS)}.")
        url = checked_url(base_url) if base_url else PROVIDERS[provider].url
        return cls(provider, name, "" if thinking == "default" else thinking, url)

    @classmethod
    def chosen(
        cls, spec: str | None = None, base_url: str | None = None, key_advice: str = ""
    ) -> Model:
        """The one named, or else the configured one."""
        if not (spec := spec or configured()):
            raise UsageError(
                "No model is set. Name one as provider:model, or save one: "
                "`kemory config set model ollama:qwen3:8b`."
            )
        return replace(cls.parse(spec, base_url or _saved_url(spec)), key_advice=key_advice)

    def __str__(self) -> str:
        return ":".join(filter(None, [self.provider, self.name, self.thinking]))

    def complete(self, system: str, messages: Sequence[Message]) -> Reply:
        return self.stream(system, messages, lambda piece: None)

    def stream(
        self, system: str, messages: Sequence[Message], on_text: Callable[[str], object]
    ) -> Reply:
        """Hands each piece to `on_text`. Returns only a whole answer: else raises `KemoryError`."""
        key = self.ready()
        from kemory.toolsets.models import wire

        said: list[Message] = [{"role": "system", "content": system}, *messages]
        sent: list[Message] = [
            {"role": one["role"], "content": _withheld(one["content"])}
            for one in said
            if one["content"]
        ]
        more = PROVIDERS[self.provider].thinking(self.name, self.thinking) if self.thinking else {}
        target = wire.Target(str(self), self.url, key, self.key_variables[0])
        return wire.stream(target, self.name, sent, more, on_text)

    @property
    def key_variables(self) -> tuple[str, ...]:
        return PROVIDERS[self.provider].key_variables if self._is_at_provider else (OTHER_KEY,)

    @property
    def _is_at_provider(self) -> bool:
        provider = PROVIDERS[self.provider]
        return bool(provider.key_variables) and urls.origin(self.url) == urls.origin(provider.url)

    def ready(self) -> str:
        """Its key, which the user's own server may do without. Raises if it cannot be asked."""
        extras.require("models")
        for variable in self.key_variables:
            if key := os.environ.get(variable, "").strip():
                if not (key.isascii() and key.isprintable()):
                    raise MissingKey(f"{variable} holds characters that no key has. Set it again.")
                return key
        if self._is_at_provider:
            said = f"{self} needs a key. Set {self.key_variables[0]}. {self.key_advice}"
            raise MissingKey(said.strip())
        return ""


def configured() -> str:
    return config.unless_none(SETTING)


def checked_url(url: str) -> str:
    try:
        scheme, host, _ = urls.origin(url)
    except KemoryError:
        scheme = host = ""
    if not host or "?" in url or "#" in url:  # Not repeated, because it may hold a key.
        raise UsageError(
            "A base URL is like http://localhost:8080/v1, with no user name, password or query. "
            f"Its key goes in {OTHER_KEY}."
        )
    if scheme != "https" and not urls.is_loopback(host):
        raise UsageError(
            f"{url} is plain HTTP, which would show your key and your notes to the network. "
            "Use https, or a tunnel to localhost."
        )
    return url.rstrip("/")


def _saved_url(spec: str) -> str | None:
    """It stands in for the configured model's provider, and for no other."""
    url = config.get(URL_SETTING).strip()
    providers = {one.strip().partition(":")[0].lower() for one in (spec, configured() or spec)}
    return url if url.lower() != "none" and len(providers) == 1 else None


def _withheld(content: str) -> str:
    """Our own keys are known, so they go whatever their shape."""
    content = redaction.redact(redaction.strip_private(text.well_formed(content)))
    for variable in (OTHER_KEY, *(v for one in PROVIDERS.values() for v in one.key_variables)):
        if len(key := os.environ.get(variable, "").strip()) >= 12:
            content = content.replace(key, redaction.MARK)
    return content
