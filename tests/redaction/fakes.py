"""Fake secrets made from a seed, so that no file holds anything shaped like a credential.

In a template, <<alphabet:length>> is a random value, <<=a|b>> is a choice, and «guillemets»
enclose what must not leak.
"""

import base64
import json
import random
import re
import string
import uuid

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": ALNUM,
    "alpha": string.ascii_letters,
    "b32": string.ascii_uppercase + "234567",
    "b64": ALNUM + "+/",
    "digits": string.digits,
    "hex": "0123456789abcdef",
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + string.digits,
    "url": ALNUM + "-_",
}
LEAK_WINDOW = 8


def pick(rng, alphabet, length):
    return "".join(rng.choices(ALPHABETS[alphabet], k=length))


def word(rng, length):
    return "".join(rng.choice("aeiou" if at % 2 else "bdfgklmnprstvz") for at in range(length))


def password(rng, length):
    return word(rng, length - 3).title() + pick(rng, "digits", 2) + rng.choice("!*x7")


def jwt_head(rng, length):
    parts = ({"alg": "HS256", "typ": "JWT"}, {"sub": pick(rng, "hex", length)})
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts)
    return ".".join(part.rstrip("=") for part in encoded)


SHAPES = {
    "basic": lambda rng, n: base64.b64encode(f"app:{password(rng, n)}".encode()).decode(),
    "dashes": lambda _, n: "-" * n,
    "jwt": jwt_head,
    "lines": lambda rng, n: "\n".join(pick(rng, "b64", 64) for _ in range(n)),
    "pw": password,
    "symbols": lambda rng, n: (
        pick(rng, "alnum", 3) + rng.choice("#&;,^)") + pick(rng, "alnum", n - 4)
    ),
    "uuid": lambda rng, n: str(uuid.UUID(int=rng.getrandbits(128), version=n)),
    "word": word,
}


def sample(template, seed):
    """The text that `template` gives for `seed`, and the secrets in it."""
    rng = random.Random(f"{seed}/{template}")

    def value(match):
        name, length, choices = match.groups()
        if choices:
            return rng.choice(choices.split("|"))
        return SHAPES[name](rng, int(length)) if name in SHAPES else pick(rng, name, int(length))

    marked = re.sub(r"<<(?:(\w+):(\d+)|=(.+?))>>", value, template)
    return re.sub("[«»]", "", marked), re.findall("«(.*?)»", marked, re.DOTALL)


def leaks(secrets, text):
    return any(
        secret[at : at + LEAK_WINDOW] in text
        for secret in secrets
        for at in range(max(1, len(secret) - LEAK_WINDOW + 1))
    )
