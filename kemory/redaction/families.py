"""The literals by which each family is suspected. Only a suspected family's module is loaded."""

from kemory.redaction.scanning import QUOTES, fold, long_runs, mixed_words, table

FOREIGN_PASSWORDS = (
    *table("""passwort kennwort contraseña contrasena senha wachtwoord lösenord adgangskode passord
        salasana hasło haslo heslo jelszó şifre parola пароль пароля 密码 密碼 口令 パスワード
        暗証番号 비밀번호 비번 암호 סיסמה पासवर्ड รหัสผ่าน mdp"""),
    *("mot de passe", "palavra-passe", "kata sandi", "mật khẩu", "كلمة المرور", "كلمة السر"),
)  # fmt: skip
FOREIGN_KEYS = table(
    "clave chave chiave clé schlüssel ключ токен 密钥 金鑰 秘钥 令牌 キー トークン 토큰"
)
NAME_TRIGGERS = (
    *table("""pass pasw pw secret token key auth cred sig sess salt pepper psk pin otp jwt
        mnemonic phrase seed cookie licen hmac _pat sid backup recovery"""),
    *FOREIGN_PASSWORDS,
    *FOREIGN_KEYS,
)  # fmt: skip
LOGIN_WORDS = table("user username account login admin root")

# What a URL's secret path follows.
WEBHOOKS = table("""hooks.slack.com/ /webhooks/ /webhook/ /webhookb2/ /hooks/catch/ /with/key/
    hc-ping.com/ /bot/v2/hook/ /deploy_hooks/ /build_hooks/ /integrations/deploy/ infura.io/v3/
    alchemy.com/v2/ quiknode.pro/ /reset-password/ /password-reset/ /password/reset/
    /reset_password/ /magic-link/ /verify-email/""")  # fmt: skip

# A flag, and the programs to which it gives a secret.
FLAGS = {
    "-p": """mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb mariadb-dump sshpass login mongo
        mongosh mongodump mongorestore mongoexport mongoimport 7z 7za rar unrar cypher-shell""",
    "-P": "sqlcmd bcp osql isql zip unzip mosquitto_pub mosquitto_sub ipmitool ssh-keygen import",
    "-a": "redis-cli valkey-cli keydb-cli http https xh",
    "-w": "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd add-generic-password",
    "-N": "ssh-keygen",
    "-k": "enc nuget",
    "-c": "snmpwalk snmpget",
    "-b": "secret",
    "--body": "secret",
    "--secret-string": "secretsmanager",
    "--value": "keyvault SecureString",
    "-U": "curl smbclient rpcclient",
    **dict.fromkeys(("-u", "--user", "--proxy-user"), "curl lftp"),
    "--auth": "http https xh",
}

_STRING = r"""(?:"[^"\n]*"|'[^'\n]*')"""
_CODE = r"(?=[\w-]*\d)[\w-]{8,}"
# (what comes first, whether a bare word there is a secret, the pattern from there to the secret)
# A pattern with a group says itself what the secret is.
POSITIONS = (
    (("identified ",), True, r"(?:with \w+ )?(?:by|as) (?:password )?(?=['\"]|\S+;|[^\s`]*\d)"),
    (("convertto-securestring ",), True, r"(?:-\w+ )*"),
    (("> auth ", "\nauth "), False, r"(?:[a-z]+ )?(?=\S*\d\S*(?:\r?\n|$))"),
    (("in pass:", "out pass:", "pass pass:", "password pass:"), True, ""),
    (
        ("wifi.begin(", "jwt.sign(", "jwt.verify(", "jwt.encode(", "jwt.decode(", "createhmac("),
        False,
        r"(?:\{[^{}]*\}|[^,(){}]+),\s*(?=['\"])",
    ),
    (
        ("login with ", "log in with ", "sign in with ", "login as ", "log in as ", "login: ",
         "login is ", "creds", "credentials"),
        False,
        r"(?:: | are | is )?`?[\w.@+-]+`?(?: ?/ ?|:| and )(?=[^\s/]*[a-z])(?=[^\s/]{5}\S*[\d!])",
    ),
    (("with password", "encrypted password", "login password"), False, r" (?=['\"])"),
    (("set password for ",), True, r"\S+ = (?:password\()?"),
    (("machine ",), True, r"\S+\s+(?:login \S+\s+)?password\s+"),
    (("wifi connect ",), True, r"[^\n]+? password "),
    (("snmp-server community ", "rocommunity ", "rwcommunity "), False, ""),
    (("openssl rand ",), False, r"-\w+ \d+\s*\n(?=\S{16})"),
    (("rtmp://", "rtmps://"), False, r"(?:[\w.:-]++/){2}(?=[a-z_-]*+\d)([\w-]{20,})"),
    (("wallet(", "from_key(", "keytoaccount("), False, r"['\"](0x\w{64})"),
    ((":587 ", ":465 "), False, r"[\w.@+-]+:"),
    ((".login=",), False, r"(\w{32,})"),
    (("backup codes", "recovery codes"), False, rf"(?: are)?:?\s+({_CODE}(?:[\s,]+{_CODE})*)"),
    (("requirepass", "masterauth"), True, r" +(?=\S+\s*(?:\r?\n|$))"),
    (("htpasswd -",), True, r"\w*b\w* (?:\S+ ){1,2}(?=\S+(?:\r?\n|$))"),
    (("htpasswd -",), False, r"\w*b\w* (?:\S+ ){1,2}?(?=\S*\d)"),
    (("add_user ", "change_password ", "net user "), False, r"[\w.-]+ "),
    (("mc alias set ",), True, r"\S+ \S+ \S+ "),
    ((" pass:", "=pass:", "/p:", "/pass:"), False, r"(?![^\s=]+=)(?=\S)"),
    ((":5432:", ":5433:", ":6432:", ":*:"), True, r"(?:[\w*.-]+:){1,2}(?=[^\s:]+(?:\s|$))"),
    (("sqlplus ", "jdbc:oracle:thin:"), False, r"(?:-\w+ )?\w+/"),
    (
        ("basicauth(", "digestauth(", ".auth(", "basic_auth(", "auth=(", "auth = (", "login(",
         "credential(", "credentials(", ".authenticate("),
        False,
        rf"\s*(?:{_STRING}|[\w.]+),\s*(?=['\"])",
    ),
    (("getconnection(", "mysqli(", "mysqli_connect(", "pdo("), False, r"[^,]+,[^,]+,\s*(?=['\"])"),
    (
        ("echo ", "printf "),
        True,
        r"(?:-n )?(?=[^|\n]+\|[^\n]*(?:-stdin|sudo -s|chpasswd|with-token|secret ))",
    ),
)  # fmt: skip
_POSITION_TRIGGERS = tuple(trigger for triggers, _, _ in POSITIONS for trigger in triggers)
_BLOCK_TRIGGERS = ("private key-", "private key -", "key block-", "static key v1", "private-lines:")
_WEB_TRIGGERS = (
    "authorization",
    "bearer ",
    "basic ",
    "cookie",
    " -b ",
    "code=",
    "appid=",
    *WEBHOOKS,
)
_COLUMN_TRIGGERS = (
    *("password,", "password\t", "secret,", "token,", "key,", '"password","'),
    *(",password", "\tpassword", ",secret", ",token", ",api", ',"password"', " | "),
)


def bare_answer(text: str) -> str:
    """The one word that `text` gives, as in reply to a question, or nothing."""
    word = text.strip()
    for lead in ("it's ", "it’s ", "it is "):
        if word[: len(lead)].lower() == lead:
            word = word[len(lead) :]
    return "" if " " in word else word.strip("." + QUOTES)


def scan(text: str, wary: bool) -> list[tuple[int, int, str]]:
    """Every family's findings, unordered and perhaps overlapping."""
    folded = fold(text)
    holds = folded.__contains__
    has_userinfo = "@" in text and any(map(holds, ("://", ":\\/", "@tcp(", "@unix(")))
    has_table = "\n" in text and any(map(holds, _COLUMN_TRIGGERS))
    has_long_run = any(long_runs(text, 17))
    has_name = any(map(holds, NAME_TRIGGERS))
    may_tell = wary and (has_name or bool(bare_answer(text)) or any(map(holds, LOGIN_WORDS)))
    suspects = (
        ("blocks", "key-block", any(map(holds, _BLOCK_TRIGGERS))),
        ("vendors", "vendor", has_long_run),
        ("unnamed", "unnamed", wary and has_long_run and any(long_runs(text, 24))),
        ("nearby", "unnamed", may_tell and any(mixed_words(text))),
        ("web", "web", has_userinfo or any(map(holds, _WEB_TRIGGERS))),
        (
            "commands",
            "command",
            " -" in text and ("curl" in text or any(map(text.__contains__, FLAGS))),
        ),
        ("positions", "position", any(map(holds, _POSITION_TRIGGERS))),
        ("records", "record", "kind: secret" in folded or "kty" in folded or has_table),
        ("assignments", "named", has_name),
    )
    found = []
    for module, family, is_suspected in suspects:
        if is_suspected:
            find = __import__(f"{__package__}.{module}", fromlist=["find"]).find
            found += [(start, end, family) for start, end in find(text, folded)]
    return found
